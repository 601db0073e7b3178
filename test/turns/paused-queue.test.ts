import Database from "better-sqlite3";
import { expect, test } from "vitest";
import { audienceOf } from "../../src/audience/audience.ts";
import { CHAT } from "../../src/config/omni.ts";
import { MIGRATIONS } from "../../src/store/migrations.ts";
import { OPERATIONS } from "../../src/store/operations.ts";

/** The operations on a database that counts the rows of `turns` which a query looks at. */
function countingStore() {
  const database = new Database(":memory:").exec(MIGRATIONS.join("\n"));
  const seen = { rows: 0 };
  database.function("look", { varargs: true }, () => ++seen.rows);
  const prepare = (sql) =>
    database.prepare(sql.replace("FROM turns WHERE ready_at", "FROM turns WHERE look(seq) AND ready_at"));
  const db = {
    now: 1,
    all: async (sql, ...values) => prepare(sql).all(...values),
    get: async (sql, ...values) => prepare(sql).get(...values),
    run: async (sql, ...values) => prepare(sql).run(...values).changes,
  };
  const call = (name, args) => OPERATIONS[name].run(db, args);
  let sent = 0;
  return {
    seen,
    admit: (agent, chat?) => {
      const [origin, scope] = chat
        ? [{ source: "omni" }, { instance: "i", chat }]
        : [{ source: "webhook" }, {}];
      const turn = { trigger: agent, agent, conversation: null, scope, origin, payload: "{}", prompt: null };
      const audience = audienceOf({ trigger: agent, values: [], chat: chat && CHAT }, scope);
      return call("admit", {
        turn: { ...turn, audience },
        deliveryId: null,
        keys: [`${sent++}`],
        maxOpen: 1e6,
      });
    },
    pause: (party) => call("pause", { party, owner: null, by: "ops" }),
    resume: (party) => call("resume", { party, by: "ops" }),
    claim: async () =>
      (await call("claim", { owner: "host", leaseMs: 1000, limit: 1000 })).map(
        ({ turn }) => turn.scope.chat ?? turn.agent,
      ),
  };
}

test("a claim does not look at what a paused agent has waiting", async () => {
  const store = countingStore();
  for (let n = 0; n < 100; n++) {
    if (n === 50) await store.pause("busy");
    await store.admit("busy");
  }
  await store.admit("other");
  expect(await store.claim()).toEqual(["other"]);
  expect(store.seen.rows).toBe(1);
  await store.resume("busy");
  expect(await store.claim()).toHaveLength(100);
});

test("a turn waits until both its agent and its chat are resumed", async () => {
  const store = countingStore();
  for (const chat of ["a", "b", "c"]) await store.admit("bot", chat);
  for (const party of ["bot", "bot@i/a", "bot@i/b"]) await store.pause(party);
  await store.resume("bot@i/a");
  expect(await store.claim()).toEqual([]);
  await store.resume("bot");
  expect(await store.claim()).toEqual(["a", "c"]);
  await store.resume("bot@i/b");
  expect(await store.claim()).toEqual(["b"]);
});
