import { expect, test } from "vitest";
import { THE_AGENT } from "../../../src/core/audience/audience.ts";
import { deliveryOps } from "../../../src/engine/admission/sql.ts";
import { queueOps } from "../../../src/engine/queue/sql.ts";
import { turnOps } from "../../../src/engine/turns/sql.ts";
import { verifyRecord } from "../../../src/oversight/audit/verify.ts";
import { FORMAT_VERSION } from "../../../src/store/migrations.ts";
import { openStore } from "../../../src/store/store.ts";
import { onPostgres, project } from "../../support/project.ts";
import { sized } from "../../support/size.ts";

async function recorded() {
  const bulkhead = project({ triggers: { work: { agent: "shell" } } });
  const { turn } = await bulkhead.sh("work", "id");
  const last = (await bulkhead.sh("work", "echo fine")).turn;
  const tamper = (sql: string) =>
    bulkhead.tamper(sql.replaceAll("TURN", `'${turn.id}'`).replaceAll("LAST", `'${last.id}'`));
  return { bulkhead, tamper, store: (await bulkhead.host()).store };
}

test("an untouched record verifies", async () => {
  const { bulkhead } = await recorded();
  expect(await bulkhead.cli(["audit", "verify"])).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/verifies: \d+ entries in 3 chains/),
  });
});

const TAMPERINGS = [
  [
    "an edited body",
    "UPDATE entries SET body = replace(body, 'id', 'ls') WHERE kind = 'refusal'",
    "was changed",
  ],
  ["an edited kind", "UPDATE entries SET kind = 'action' WHERE kind = 'refusal'", "changed or moved"],
  ["an edited time", "UPDATE entries SET at = at + 1 WHERE kind = 'refusal'", "changed or moved"],
  ["an emptied body", "UPDATE entries SET body = NULL WHERE kind = 'refusal'", "was removed"],
  ["a removed entry", "DELETE FROM entries WHERE kind = 'refusal'", "is missing"],
  [
    "two swapped entries",
    "UPDATE entries SET seq = -seq WHERE chain = TURN AND seq IN (2, 3); UPDATE entries SET seq = 5 + seq WHERE seq < 0",
    "changed or moved",
  ],
  ["a turn's cut tail", "DELETE FROM entries WHERE chain = TURN AND seq > 3", "the host chain vouches for"],
  [
    "a turn removed whole",
    "DELETE FROM entries WHERE chain = TURN; DELETE FROM turns WHERE id = TURN",
    "the host chain vouches for",
  ],
  ["a removed checkpoint", "DELETE FROM entries WHERE chain = 'host' AND seq = 1", "is missing"],
  [
    "a turn's edited status",
    "UPDATE turns SET status = 'succeeded' WHERE id = TURN",
    "does not say that the turn succeeded",
  ],
  [
    "a turn put back in the queue",
    "UPDATE turns SET status = 'queued', ended_at = NULL WHERE id = TURN",
    "is queued",
  ],
  ["a turn's removed row", "DELETE FROM turns WHERE id = TURN", "row was removed"],
  ["an edited payload", "UPDATE turn_inputs SET payload = '1'", "payload is not"],
  ["a removed payload", "DELETE FROM turn_inputs; UPDATE turns SET removed = 1", "payload is not"],
  ["a planted prompt", "UPDATE turn_inputs SET prompt = 'id'", "prompt is not"],
  ["an edited policy", "UPDATE turn_policies SET policy = '{}'", "policy is not"],
  ["a removed policy", "DELETE FROM turn_policies", "policy is not"],
  ["an edited reply", "UPDATE turns SET reply = 'all good' WHERE id = LAST", "reply is not"],
  ["an edited reason", "UPDATE turns SET reason = NULL", "reason is not"],
  ["a widened scope", `UPDATE turns SET scope = '{"pr":1}'`, "scope is not"],
  ["hidden refusals", "UPDATE turns SET refusals = 0", "count of refusals is not"],
  ["added attempts", "UPDATE turns SET attempts = 7", "count of attempts is not"],
  ["a planted finding", "INSERT INTO finding_turns VALUES ('f_1', TURN)", "count of findings is not"],
  ["an edited chart", "UPDATE daily_turns SET refusals = 0", "daily counts"],
  ["an emptied chart", "DELETE FROM daily_turns", "daily counts"],
  ["a made-up day", "UPDATE daily_turns SET day = '2001-01-01'", "daily counts of 2001-01-01"],
  ["an edited agent", "UPDATE turns SET agent = 'other'", "agent is not"],
  ["an origin that is not JSON", "UPDATE turns SET origin = '{'", "origin is not"],
  ["an emptied checkpoint", "UPDATE entries SET body = NULL WHERE kind = 'checkpoint'", "never does"],
  [
    "a body shifted into its salt",
    "UPDATE entries SET salt = salt || body, body = '' WHERE kind = 'refusal'",
    "was changed",
  ],
];
// One verifier judges the rows of both engines, so on PostgreSQL every fifth will do.
const step = onPostgres() ? sized(5, 1) : 1;

test.each(TAMPERINGS.filter((_, index) => index % step === 0))("%s is found", async (_, sql, problem) => {
  const { tamper, store } = await recorded();
  tamper(sql);
  expect(await verifyRecord(store)).toMatchObject({
    ok: false,
    problems: expect.arrayContaining([
      expect.objectContaining({ chain: expect.any(String), problem: expect.stringContaining(problem) }),
    ]),
  });
});

test("a scope that a lookup changed still verifies", async () => {
  const { store } = await recorded();
  const turn = {
    trigger: "work",
    agent: "shell",
    conversation: null,
    audience: THE_AGENT,
    origin: { source: "test" },
    prompt: null,
  };
  await store.run(deliveryOps.admit, {
    turn: { ...turn, scope: { old: 1 }, payload: "null" },
    deliveryId: null,
    keys: [],
    maxOpen: 9,
  });
  const [claimed] = await store.run(queueOps.claim, { owner: "test", leaseMs: 600_000, limit: 1 });
  await store.run(turnOps.completeScope, { lease: claimed!.lease, scope: { fresh: 2 } });
  expect((await verifyRecord(store)).problems).toEqual([]);
});

test("text that a column cannot hold as it is still verifies", async () => {
  const { bulkhead, store } = await recorded();
  const odd = "a\ud800 \udc00\ud800\0 \ufffd 😀";
  const turn = {
    trigger: "work",
    agent: "shell",
    scope: {},
    audience: THE_AGENT,
    origin: { source: "test" },
    payload: "null",
  };
  await store.run(deliveryOps.admit, {
    turn: { ...turn, conversation: odd, prompt: odd },
    deliveryId: null,
    keys: [],
    maxOpen: 9,
  });
  const [claimed] = await store.run(queueOps.claim, { owner: "test", leaseMs: 600_000, limit: 1 });
  expect((await verifyRecord(store)).problems).toEqual([]);
  await store.run(queueOps.finish, {
    lease: claimed!.lease,
    entries: [],
    outcome: { status: "failed", reply: odd, reason: odd },
  });
  expect(await bulkhead.json("audit", "verify")).toMatchObject({ ok: true, problems: [] });
});

test("a store of a newer format is refused untouched", async () => {
  const { bulkhead, tamper } = await recorded();
  await bulkhead.stopHost();
  tamper(
    `${bulkhead.database ? "UPDATE format SET version" : "PRAGMA user_version"} = ${FORMAT_VERSION + 1}`,
  );
  const before = bulkhead.dataBytes();
  await expect(openStore(bulkhead.data, bulkhead.env.DATABASE_URL)).rejects.toMatchObject({
    code: "data_too_new",
  });
  expect(bulkhead.dataBytes() === before).toBe(true);
});

test("an operation that fails undoes itself alone, though it shares a commit", async () => {
  const { store } = await recorded();
  const turn = {
    trigger: "work",
    agent: "shell",
    conversation: null,
    scope: {},
    audience: THE_AGENT,
    origin: { source: "test" },
    payload: "null",
    prompt: null,
  };
  const admit = (key: string, place?: object) =>
    store.run(deliveryOps.admit, { turn, place: place as never, deliveryId: null, keys: [key], maxOpen: 9 });
  // A place with no line fails last, when the turn and its key are written.
  const results = await Promise.allSettled([admit("a"), admit("b", { line: null }), admit("b")]);
  expect(results.map(({ status }) => status)).toEqual(["fulfilled", "rejected", "fulfilled"]);
  expect(await store.run(turnOps.turns, { limit: 9, status: "queued" })).toHaveLength(2);
});
