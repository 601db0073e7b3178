// What `forget` and retention do to chains, and to what comes after.
import { join } from "node:path";
import Database from "better-sqlite3";
import { expect, test } from "vitest";
import { THE_AGENT } from "../../../../src/core/audience/audience.ts";
import { pauseOps } from "../../../../src/engine/queue/pauses-sql.ts";
import { queueOps } from "../../../../src/engine/queue/sql.ts";
import { turnOps } from "../../../../src/engine/turns/sql.ts";
import { forgetOps } from "../../../../src/oversight/audit/forget-sql.ts";
import { pruneAll } from "../../../../src/oversight/audit/service.ts";
import { verifyRecord } from "../../../../src/oversight/audit/verify.ts";
import { findingOps } from "../../../../src/oversight/findings/sql.ts";
import { project } from "../../../support/project.ts";
import { chatTurn, serving, shells } from "./support.ts";

const team = () =>
  project({
    agents: shells("a", "b"),
    triggers: {
      front: { agent: "a", allow: { peers: [{ to: "back", deliver: "allow" }], rooms: ["log"] } },
      back: { agent: "b", peer: { from: ["front"] }, conversation: "all" },
    },
  });
const sighting = (turns: string[], pauses = false) => ({
  kind: "shared_file" as const,
  subject: "notes",
  places: [],
  turns,
  agents: [{ name: "a", owner: null, pauses }],
});
const TABLES = [
  "sends",
  "tasks",
  "delivered_files",
  "room_posts",
  "failures",
  "finding_turns",
  "turn_scopes",
];

test.each(["forget", "retention"])("%s leaves no row and no byte of a chat's chain", async (how) => {
  const made = team();
  const { store } = await serving(made);
  const turn = await chatTurn(
    made,
    "front",
    "chat-zebra",
    `echo says-zebra > f; bulkhead deliver back f 'bulkhead message says-zebra hi'
     bulkhead message back 'echo : says-zebra'; bulkhead task create back says-zebra 'echo : says-zebra'
     bulkhead room post log says-zebra`,
  );
  await made.settled(6);
  const filled = () => {
    const database = new Database(join(made.data, "bulkhead.db"), { readonly: true });
    const tables = TABLES.filter((table) => database.prepare(`SELECT 1 FROM ${table}`).get());
    database.close();
    return tables;
  };
  expect(filled()).toEqual(TABLES);

  if (how === "forget") expect((await made.cli(["forget", turn.id, "--yes"])).code).toBe(0);
  else {
    const [finding] = await store.run(findingOps.findings, { limit: 9 });
    await store.run(findingOps.decideFinding, { id: finding!.id, status: "closed", by: "ada" });
    await pruneAll(store, { record: 0 });
    expect((await made.cli(["audit", "compact"])).code).toBe(0);
  }
  expect(filled()).toEqual([]);
  expect((await verifyRecord(store)).problems).toEqual([]);
  await made.stopHost();
  expect(made.dataBytes().match(/(chat|says)-zebra/g)).toBeNull();
});

test("a reply to a turn that retention has removed starts nothing, since it would belong to no chat", async () => {
  const made = team();
  await chatTurn(made, "front", "one", "bulkhead message back 'echo true'");
  await pruneAll((await made.host()).store, { record: 0 });
  await serving(made);
  const turns = await made.settled(2);
  expect(turns.map(({ trigger }) => trigger)).toEqual(["front", "back"]);
  expect((await made.recordOf(turns[1]!.id)).entries).toContainEqual(
    expect.objectContaining({ kind: "unsent", summary: expect.stringContaining("has been removed") }),
  );
});

test("a read of what a forgotten chat wrote pauses the reader's chat, and not the whole agent", async () => {
  const made = team();
  const { store } = await made.host();
  const [gone, reader] = [
    await chatTurn(made, "front", "one", ":"),
    await chatTurn(made, "front", "two", ":"),
  ];
  await store.run(forgetOps.forget, { turn: gone.id, by: "ada" });
  await store.run(findingOps.raiseFinding, sighting([gone.id, reader.id], true));
  expect((await store.run(pauseOps.pauses)).map(({ party }) => party)).toEqual(["a@i/two"]);
  expect(JSON.stringify(await made.recordOf(gone.id))).not.toContain("i/two");
});

test("a chat is forgotten also in an open finding whose turns retention took before", async () => {
  const made = team();
  const { store } = await made.host();
  await store.run(findingOps.raiseFinding, sighting([(await chatTurn(made, "front", "chat-zebra", ":")).id]));
  await pruneAll(store, { record: 0 });
  await store.run(forgetOps.forget, {
    turn: (await chatTurn(made, "front", "chat-zebra", ":")).id,
    by: "ada",
  });
  expect(await store.run(findingOps.findings, { limit: 9 })).toMatchObject([
    { parties: ["a"], summary: "(removed)" },
  ]);
});

test("a scope value that a lookup replaced no longer finds a forgotten turn", async () => {
  const { store } = await team().host();
  const claimant = { owner: "test", leaseMs: 600_000 };
  const turn = { trigger: "front", agent: "a", conversation: null, payload: "null", prompt: null };
  const id = await store.run(queueOps.reserveTurn, {
    turn: { ...turn, scope: { customer: 1 }, audience: THE_AGENT, origin: { source: "webhook" } },
    ...claimant,
  });
  const { lease } = (await store.run(queueOps.claimReserved, { id, ...claimant })).claimed!;
  await store.run(turnOps.completeScope, { lease, scope: { customer: 2 } });
  await store.run(queueOps.finish, { lease, entries: [], outcome: { status: "succeeded" } });
  await store.run(forgetOps.forget, { turn: id, by: "ada" });
  for (const scope of ["customer=1", "customer=2"])
    expect(await store.run(turnOps.turns, { limit: 9, scope })).toEqual([]);
});
