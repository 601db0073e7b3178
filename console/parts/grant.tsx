import { useEffect, useState } from "preact/hooks";
import { type Answer, call } from "../lib/api.ts";
import { capital } from "../lib/format.ts";
import { useLoad } from "../lib/load.ts";
import { turnPath } from "../lib/router.ts";
import { Act } from "./act.tsx";
import { ItemCard, NotYours } from "./item.tsx";
import { Await } from "./page.tsx";
import { exact, Tree, When } from "./text.tsx";

/** A request that slides under the pointer must not take a click that was meant for another. */
const SETTLE_MS = 600;

/** `place` changes whenever the card may have moved. */
export function GrantCard({ id, place = "" }: { id: string; place?: string }) {
  const loaded = useLoad(
    id,
    () => call("grant", { params: { id } }),
    (event) => event.type === "entry" && event.entry.data.grant === id,
  );
  return <Await loaded={loaded}>{(grant) => <Request grant={grant} place={place} />}</Await>;
}

function Request({ grant, place }: { grant: Answer<"grant">; place: string }) {
  const { id, agent, summary, details, digest, state, by } = grant;
  const isOpen = state === "open";
  return (
    <ItemCard
      tone={isOpen ? "warn" : "plain"}
      icon="key"
      title={
        <>
          {agent} {isOpen ? "asks" : "asked"} for <code>{exact(summary)}</code>
        </>
      }
      meta={[
        grant.type === "turn" ? "One turn" : "One action, once",
        <When time={grant.created_at} />,
        isOpen && (
          <>
            expires <When time={grant.expires_at} />
          </>
        ),
        <a href={turnPath(grant.turn)}>See the turn</a>,
      ]}
      actions={
        isOpen && (grant.can_decide ? <Answers grant={grant} place={place} /> : <NotYours agents={[agent]} />)
      }
    >
      {!isOpen && (
        <p>
          <strong>{capital(state)}.</strong> {exact(grant.reason ?? `${by} approved it.`)}
        </p>
      )}
      <div class="covers">
        <h3>Exactly what it covers</h3>
        <Tree value={details} />
        <p class="soft small mono">
          {id} · digest {digest}
        </p>
      </div>
    </ItemCard>
  );
}

function Answers({ grant: { id, digest, agent }, place }: { grant: Answer<"grant">; place: string }) {
  const [reason, setReason] = useState("");
  const [settledAt, setSettledAt] = useState<string>();
  useEffect(() => {
    const timer = setTimeout(() => setSettledAt(place), SETTLE_MS);
    return () => clearTimeout(timer);
  }, [place]);
  const approve = async (): Promise<string> => {
    await call("approve", { params: { id }, body: { digest } });
    return `Approved. ${agent} may use it once.`;
  };
  const reject = async (): Promise<string> => {
    await call("reject", { params: { id }, body: { reason: reason || undefined } });
    return "Rejected.";
  };
  return (
    <>
      <Act kind="primary" run={approve} disabled={settledAt !== place}>
        Approve once
      </Act>
      <Act kind="danger" run={reject}>
        Reject
      </Act>
      <input
        aria-label="Why you reject it"
        placeholder="Why you reject it (optional)"
        maxLength={500}
        value={reason}
        onInput={(event) => setReason(event.currentTarget.value)}
      />
    </>
  );
}
