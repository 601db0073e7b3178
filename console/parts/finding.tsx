import { useState } from "preact/hooks";
import { inert } from "../../src/lib/text.ts";
import { type Answer, call } from "../lib/api.ts";
import { capital, plural } from "../lib/format.ts";
import { useLoad } from "../lib/load.ts";
import { inboxPath, turnPath } from "../lib/router.ts";
import { Act } from "./act.tsx";
import { ItemCard, NotYours } from "./item.tsx";
import { Await, Badge } from "./page.tsx";
import { exact, Prose, When } from "./text.tsx";

const FEW = 4;

/** Unless it is `whole`, the card lists only the first places and turns. */
export function FindingCard({ id, whole = false }: { id: string; whole?: boolean }) {
  const loaded = useLoad(
    id,
    () => call("finding", { params: { id } }),
    (event) => event.type === "entry" && event.entry.data.finding === id,
  );
  return <Await loaded={loaded}>{(finding) => <Finding finding={finding} whole={whole} />}</Await>;
}

function Finding({ finding, whole }: { finding: Answer<"finding">; whole: boolean }) {
  const { id, kind, status, places, turns, decision, count } = finding;
  const shown = whole ? Infinity : FEW;
  const answers = finding.can_decide ? <Answers finding={finding} /> : <NotYours agents={finding.agents} />;
  return (
    <ItemCard
      tone={status === "open" ? "odd" : "plain"}
      icon="eye"
      title={inert(finding.summary)}
      meta={[
        `Finding: ${kind.replaceAll("_", " ")}`,
        <When time={finding.last_at} />,
        count > 1 && plural(count, "time"),
        ...turns
          .slice(0, shown)
          .map((turn, at) => (
            <a href={turnPath(turn)}>{turns.length > 1 ? `Turn ${at + 1}` : "See the turn"}</a>
          )),
        Math.max(turns.length, places.length) > shown && <a href={inboxPath(id)}>See all</a>,
      ]}
      actions={status !== "closed" && answers}
    >
      {decision && (
        <p>
          <strong>{capital(status)}.</strong> Marked by {inert(decision.by)} <When time={decision.at} />
          {inert(`${decision.under ? `, for all under ${decision.under}` : ""}. ${decision.reason ?? ""}`)}
        </p>
      )}
      {places.length > 0 && (
        <ul class="covers places">
          {places.slice(0, shown).map(({ name, how, refused }) => (
            <li>
              <span class="mono">{exact(name)}</span>
              <Badge tone={refused ? "bad" : "plain"}>{refused ? `${how}: refused` : how}</Badge>
            </li>
          ))}
          {places.length > shown && <li class="soft">and {places.length - shown} more</li>}
        </ul>
      )}
      <p class="soft">
        <Prose text={finding.instead} />
      </p>
    </ItemCard>
  );
}

function Answers({ finding: { id, status } }: { finding: Answer<"finding"> }) {
  const [reason, setReason] = useState("");
  const mark = (name: "closeFinding" | "expectFinding", said: string) => async (): Promise<string> => {
    await call(name, { params: { id }, body: { reason: reason || undefined } });
    return said;
  };
  return (
    <>
      <Act run={mark("closeFinding", "Closed. If it happens again, it is a new finding.")}>
        {status === "open" ? "Close as dealt with" : "Report it again"}
      </Act>
      {status === "open" && (
        <Act run={mark("expectFinding", "Marked as expected, for these triggers at these places.")}>
          Mark as expected
        </Act>
      )}
      <input
        aria-label="A note for the audit"
        placeholder="A note for the audit (optional)"
        maxLength={500}
        value={reason}
        onInput={(event) => setReason(event.currentTarget.value)}
      />
    </>
  );
}
