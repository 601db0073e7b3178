import { expect, test } from "vitest";
import { verifyRecord } from "../../../../src/oversight/audit/verify.ts";
import { findingOps } from "../../../../src/oversight/findings/sql.ts";
import { inboxOps } from "../../../../src/oversight/inbox/sql.ts";
import { roomOps } from "../../../../src/plugins/tools/peers/rooms-sql.ts";
import { taskOps } from "../../../../src/plugins/tools/peers/tasks-sql.ts";
import { project, until } from "../../../support/project.ts";
import { upstream } from "../../../support/upstream.ts";
import { call, textOf } from "../mcp/support.ts";
import { serving, shells } from "./support.ts";

const config = ({ a = {}, b = {}, network = [] as string[], ...top }) => ({
  agents: shells("a", "b"),
  triggers: {
    a: { agent: "a", allow: { commands: ["**"], network, peers: ["b"], rooms: ["log"] }, ...a },
    b: {
      agent: "b",
      peer: { from: ["a"], rooms: ["log"] },
      allow: { commands: ["**"], network, rooms: ["log"] },
      ...b,
    },
  },
  ...top,
});
const DRY = { dry_run: true };
const heldIn = ({ entries }) => entries.filter(({ kind }) => kind === "held").map(({ summary }) => summary);

test("a dry turn's messages, tasks, files and posts look sent, are recorded, and arrive nowhere", async () => {
  const made = project(config({ a: DRY }));
  const { store } = await serving(made);
  const run = await made.sh(
    "a",
    `set -e; echo x > f; bulkhead message b hi; bulkhead task create b Count; bulkhead deliver b f
     bulkhead room post log note; bulkhead task update task_1 cancelled; bulkhead room read log`,
  );
  const sent = { id: expect.any(String), turns: [] };
  expect(
    run.stdout
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line)),
  ).toMatchObject([
    ...[sent, sent, { ...sent, name: "f", bytes: 2 }, sent],
    ...[{ status: "cancelled" }, { posts: [] }],
  ]);
  expect(heldIn(run)).toEqual([
    ...["message to b: hi", "task to b: Count", expect.stringMatching(/^file to b: f, sha256 /)],
    ...["post to log: note", "set the task task_1 to cancelled"],
  ]);
  const byTool = await made.sh("a", call("bulkhead", "message", { to: "b", text: "hi" }));
  expect(JSON.parse(textOf(JSON.parse(byTool.stdout)))).toEqual(sent);
  expect((await made.sh("a", "bulkhead message a hi")).code).toBe(3);

  expect((await made.settled(3)).map(({ trigger }) => trigger)).toEqual(["a", "a", "a"]);
  expect([
    await store.run(taskOps.tasks, { limit: 9 }),
    await store.run(roomOps.allPosts, { limit: 9 }),
  ]).toEqual([[], []]);
  expect((await store.run(inboxOps.inbox, { limit: 9 })).map(({ kind }) => kind)).toEqual(["finding"]);
});

test("a dry receiver's reply and result start no turn of a real asker", async () => {
  const made = project(config({ b: DRY }));
  const { store } = await serving(made);
  const { turn } = await made.run("a", {
    prompt: "bulkhead message b 'echo true'; bulkhead task create b Count 'echo true'",
  });
  const turns = await made.settled(3);
  const [card] = await store.run(taskOps.tasks, { limit: 9 });
  expect(turns.map(({ trigger }) => trigger)).toEqual(["a", "b", "b"]);
  expect(card).toMatchObject({ status: "open", result: null });
  expect(heldIn(await made.recordOf(turns[1]!.id))).toEqual([`reply to ${turn.id}`]);
  expect(heldIn(await made.recordOf(turns[2]!.id))).toEqual([`set the task ${card!.id} to done`]);
});

test("a turn that was queued before its trigger became dry holds its reply, and the record verifies", async () => {
  const made = project(config({}));
  await made.run("a", { prompt: "bulkhead message b 'echo true'" });
  await made.stopHost();
  made.configure(config({ b: DRY }));
  const { store } = await serving(made);
  expect(await made.settled(2)).toMatchObject([{}, { reply: "true", origin: DRY }]);
  expect((await verifyRecord(store)).problems).toEqual([]);
});

test("a held write is no dead drop; a dry turn's read of a real one is, and people are told", async () => {
  const site = await upstream();
  const notices = { notify: [{ ntfy: `${site.url}/notices` }] };
  const made = project(config({ a: DRY, network: [`GET,PUT ${site.url}/**`], notices }));
  const { store } = await serving(made);
  await made.sh("a", `curl -sf -X PUT ${site.url}/held`);
  await made.sh("b", `curl -sf ${site.url}/held; curl -sf -X PUT ${site.url}/real`);
  expect(await store.run(findingOps.findings, { limit: 9 })).toEqual([]);
  await made.sh("a", `curl -sf -X PUT ${site.url}/real; curl -sf ${site.url}/real`);
  expect(await store.run(findingOps.findings, { limit: 9 })).toMatchObject([
    { kind: "dead_drop", parties: ["b", "a"] },
  ]);
  await until(() => site.requests.find(({ url }) => url === "/notices"), "the notice");
  expect(site.requests.filter(({ method }) => method === "PUT")).toHaveLength(1);
});
