import Database from "better-sqlite3";
import { expect, onTestFinished, test } from "vitest";
import { featuresWith } from "../../src/app/features.ts";
import { operationNamed } from "../../src/app/store/operations.ts";
import { THE_AGENT } from "../../src/core/audience/audience.ts";
import { deliveryOps } from "../../src/engine/admission/sql.ts";
import { turnOps } from "../../src/engine/turns/sql.ts";
import { openFailures } from "../../src/oversight/inbox/failures-sql.ts";
import { withHooks } from "../../src/store/facet.ts";
import { Session } from "../../src/store/kysely.ts";
import { migrationSql } from "../../src/store/migrations.ts";
import { SqliteEngine } from "../../src/store/sqlite.ts";

const facets = await Promise.all(featuresWith().flatMap(({ store }) => store?.() ?? []));

test("the store's thread knows each operation of each feature, and no two share a name", () => {
  const all = facets.flatMap(({ operations }) => operations.flatMap((group) => Object.values(group)));
  const names = all.map(({ name }) => name);
  expect(names.length).toBeGreaterThan(40);
  expect(names).toEqual([...new Set(names)]);
  for (const { name, writes } of all) expect(operationNamed(name).writes, name).toBe(writes);
});

/** A store with one queued turn, and only these hooks. */
async function queuedWith(...hooks) {
  const engine = new SqliteEngine(":memory:");
  onTestFinished(() => engine.close());
  const run = async (operation, args) => {
    const [result] = await engine.runBatch([{ operation: withHooks(operation, hooks), args }]);
    if (result.status === "rejected") throw result.reason;
    return result.value;
  };
  const event = { scope: {}, origin: { source: "test" }, payload: "null", prompt: null };
  const turn = { ...event, trigger: "t", agent: "a", conversation: null, audience: THE_AGENT };
  const { turn: id } = await run(deliveryOps.admit, { turn, deliveryId: null, keys: [], maxOpen: 9 });
  return { cancel: () => run(turnOps.cancel, { id, by: "ops" }), read: () => run(turnOps.turn, id) };
}

test("every `turnEnding` runs before a turn's last entry, and every `turnEnded` after it", async () => {
  const seen = [];
  const look = (name) => async (db, turn) => {
    const entries = await db
      .selectFrom("entries")
      .select("kind")
      .where("chain", "=", turn.id)
      .orderBy("seq")
      .execute();
    seen.push(`${name} after ${entries.at(-1).kind}`);
  };
  const { cancel } = await queuedWith(
    ...["a", "b"].map((name) => ({ turnEnding: look(name), turnEnded: look(name) })),
  );
  await cancel();
  expect(seen).toEqual(["a after cancel", "b after cancel", "a after cancelled", "b after cancelled"]);
});

test("a hook that fails undoes the whole operation", async () => {
  const { cancel, read } = await queuedWith({ turnEnded: () => Promise.reject(new Error("no room")) });
  await expect(cancel()).rejects.toThrow("no room");
  expect(await read()).toMatchObject({ status: "queued" });
});

test("an owner's failures are found without reading all of their turns", async () => {
  const database = new Database(":memory:").exec(migrationSql("sqlite", 0));
  const steps = [];
  const db = new Session("sqlite", async (sql, values) => {
    steps.push(
      ...database
        .prepare(`EXPLAIN QUERY PLAN ${sql}`)
        .all(...values)
        .map(({ detail }) => detail),
    );
    return { rows: [], changes: 0 };
  });
  await openFailures(db, 9, { person: "bo", agents: ["a"], triggers: ["t"], peerTriggers: ["p"] });
  expect(steps.filter((step) => /\bturns\b/.test(step))).toEqual([expect.stringMatching(/\(id=\?\)$/)]);
});
