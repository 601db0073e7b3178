import Database from "better-sqlite3";
import { expect, test } from "vitest";
import { operationNamed } from "../../../src/app/store/operations.ts";
import { audienceOf } from "../../../src/core/audience/audience.ts";
import { deliveryOps } from "../../../src/engine/admission/sql.ts";
import { pauseOps } from "../../../src/engine/queue/pauses-sql.ts";
import { queueOps } from "../../../src/engine/queue/sql.ts";
import { CHAT } from "../../../src/plugins/chats/omni/config.ts";
import { migrationSql } from "../../../src/store/migrations.ts";

/** The operations on a database that counts the rows of `turns` which a query looks at. */
function countingStore() {
  const database = new Database(":memory:").exec(migrationSql("sqlite", 0));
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
  const call = (name, args) => operationNamed(name).run(db, args);
  let sent = 0;
  return {
    seen,
    admit: (agent, chat?) => {
      const [origin, scope] = chat
        ? [{ source: "omni" }, { instance: "i", chat }]
        : [{ source: "webhook" }, {}];
      const turn = { trigger: agent, agent, conversation: null, scope, origin, payload: "{}", prompt: null };
      const audience = audienceOf({ trigger: agent, values: [], chat: chat && CHAT }, scope);
      return call("delivery.admit", {
        turn: { ...turn, audience },
        deliveryId: null,
        keys: [`${sent++}`],
        maxOpen: 1e6,
      });
    },
    pause: (party) => call("pause.pause", { party, owner: null, by: "ops" }),
    resume: (party) => call("pause.resume", { party, by: "ops" }),
    claim: async () =>
      (await call("queue.claim", { owner: "host", leaseMs: 1000, limit: 1000 })).map(
        ({ turn }) => turn.scope.chat ?? turn.agent,
      ),
  };
}

test("a claim does not look at what a paused agent has waiting", async () => {
  const store = countingStore();
  for (let n = 0; n < 100; n++) {
    if (n === 50) await store.run(pauseOps.pause, "busy");
    await store.run(deliveryOps.admit, "busy");
  }
  await store.run(deliveryOps.admit, "other");
  expect(await store.run(queueOps.claim)).toEqual(["other"]);
  expect(store.seen.rows).toBe(1);
  await store.run(pauseOps.resume, "busy");
  expect(await store.run(queueOps.claim)).toHaveLength(100);
});

test("a turn waits until both its agent and its chat are resumed", async () => {
  const store = countingStore();
  for (const chat of ["a", "b", "c"]) await store.run(deliveryOps.admit, "bot", chat);
  for (const party of ["bot", "bot@i/a", "bot@i/b"]) await store.run(pauseOps.pause, party);
  await store.run(pauseOps.resume, "bot@i/a");
  expect(await store.run(queueOps.claim)).toEqual([]);
  await store.run(pauseOps.resume, "bot");
  expect(await store.run(queueOps.claim)).toEqual(["a", "c"]);
  await store.run(pauseOps.resume, "bot@i/b");
  expect(await store.run(queueOps.claim)).toEqual(["b"]);
});
