import { useEffect, useState } from "preact/hooks";
import { inert } from "../../src/lib/text.ts";
import { type Answer, call, type Item, urlOf } from "../lib/api.ts";
import { clock, plural } from "../lib/format.ts";
import { onKinds, useLive } from "../lib/live.ts";
import { messageOf, useLoad, usePaged } from "../lib/load.ts";
import { turnPath } from "../lib/router.ts";
import { Icon } from "../parts/icon.tsx";
import { Await, Empty, EveryEntry, Header, More } from "../parts/page.tsx";
import { Search } from "../parts/search.tsx";
import { toneOf } from "../parts/step.tsx";
import { Prose, When } from "../parts/text.tsx";

export function AuditPage({ query }: { query: URLSearchParams }) {
  const search = query.get("search") ?? "";
  // A search covers everything, so that finding nothing means that nothing is there.
  const routine = search || query.has("all") ? "show" : "hide";
  const entries = usePaged(routine + search, (page) =>
    call("audit", { query: { search, routine, ...page } }),
  );
  const me = useLoad("me", () => call("me"), onKinds("reload")).value;
  // New entries wait to be asked for, so that a line does not move while it is read.
  const [isBehind, setBehind] = useState(false);
  useLive((event) => event.type === "entry" && setBehind(true));
  useEffect(() => setBehind(false), [entries.value]);
  return (
    <>
      <Header title="Audit" about="Who allowed what, for whom, and when.">
        {(["csv", "jsonl"] as const).map((format) => (
          <a class="button" href={urlOf("exportAudit", { query: { format, search } })} download>
            <Icon name="download" />
            {format === "csv" ? "CSV" : "JSON Lines"}
          </a>
        ))}
      </Header>
      {me?.reads === "all" && <Verification />}
      {me?.reads === "own" && (
        <p class="soft">You see what concerns your agents, and the tasks that you assigned.</p>
      )}
      <div class="filters" role="search">
        <Search name="search" label="Search the record" value={search} />
        {!search && <EveryEntry all={routine === "show"} />}
        {isBehind && <button onClick={entries.reload}>Show new entries</button>}
      </div>
      <Await loaded={entries}>
        {({ items }) =>
          items.length > 0 ? (
            <Days entries={items} />
          ) : (
            <Empty icon="search" title="No entry matches">
              <p>An entry must hold every word. Try fewer, or a name, a host or a turn's id.</p>
            </Empty>
          )
        }
      </Await>
      <More paged={entries} />
    </>
  );
}

function Days({ entries }: { entries: Item<"audit">[] }) {
  const days = new Map<string, Item<"audit">[]>();
  for (const entry of entries) {
    const day = new Date(entry.at).toLocaleDateString([], { dateStyle: "full" });
    days.set(day, [...(days.get(day) ?? []), entry]);
  }
  return (
    <>
      {[...days].map(([day, items]) => (
        <section key={day} class="day">
          <h2>{day}</h2>
          <ol class="card rows">
            {items.map((entry) => (
              <li key={entry.id} class="row audit-row" tabIndex={-1} data-row>
                <time>{clock(entry.at)}</time>
                <span class={`dot ${toneOf(entry.kind)}`} />
                <span class="sentence">{entry.sentence}</span>
                {entry.agent !== null && <a href={turnPath(entry.chain)}>Turn</a>}
              </li>
            ))}
          </ol>
        </section>
      ))}
    </>
  );
}

function Checkpoints({ signed }: { signed: NonNullable<Answer<"verifyAudit">["signed"]> }) {
  const { kept, count, until, problems } = signed;
  return (
    <div class="soft small">
      {until !== null && (
        <p>
          It holds all that {plural(count, "signed checkpoint")} vouch{count === 1 && "es"} for. The latest
          was signed <When time={until} />.
        </p>
      )}
      {problems.map((problem) => (
        <p>A checkpoint could not be used. {inert(problem)}</p>
      ))}
      {!kept.includes("file") && (
        <p>
          <Prose
            text={
              kept.includes("post")
                ? "Checkpoints are posted elsewhere. To check against them: `bulkhead audit verify --checkpoint FILE`"
                : "No signed checkpoints are kept, so a cut tail would not show. To keep them, set `audit.checkpoints`."
            }
          />
        </p>
      )}
    </div>
  );
}

function Verification() {
  const [result, setResult] = useState<Answer<"verifyAudit"> | string>();
  const verify = (): void => {
    setResult(undefined);
    call("verifyAudit", { query: { checkpoints: "kept" } }).then(setResult, (error) =>
      setResult(messageOf(error)),
    );
  };
  useEffect(verify, []);
  if (result === undefined)
    return (
      <div class="banner plain" role="status">
        <Icon name="spin" />
        <p>Checking the record…</p>
      </div>
    );
  const isSound = typeof result !== "string" && result.ok;
  const isDoubted = typeof result !== "string" && Boolean(result.signed?.problems.length);
  return (
    <div class={`banner ${isSound ? (isDoubted ? "warn" : "good") : "bad"}`} role="status">
      <Icon name={isSound && !isDoubted ? "shield" : "alert"} />
      {typeof result === "string" ? (
        <p>The record could not be checked. {result}</p>
      ) : result.ok ? (
        <div>
          <strong>The record verifies.</strong> {plural(result.entries, "entry", "entries")} in{" "}
          {plural(result.chains, "chain")}.
          {result.removed > 0 && ` The content of ${result.removed.toLocaleString()} was removed on request.`}
          {result.signed && <Checkpoints signed={result.signed} />}
        </div>
      ) : (
        <div>
          <strong>The record does not verify.</strong> Keep a copy of the data folder before anything else.
          <ul>
            {result.problems.slice(0, 20).map(({ chain, problem }) => (
              <li>{inert(`${chain}: ${problem}`)}</li>
            ))}
          </ul>
        </div>
      )}
      <button onClick={verify}>Check again</button>
    </div>
  );
}
