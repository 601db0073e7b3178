import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { grantOps } from "../../../src/engine/grants/sql.ts";
import { outboxOps } from "../../../src/engine/outbox/sql.ts";
import { pauseOps } from "../../../src/engine/queue/pauses-sql.ts";
import { queueOps } from "../../../src/engine/queue/sql.ts";
import { turnOps } from "../../../src/engine/turns/sql.ts";
import { forgetOps } from "../../../src/oversight/audit/forget-sql.ts";
import { pruneAll } from "../../../src/oversight/audit/service.ts";
import { verifyRecord } from "../../../src/oversight/audit/verify.ts";
import { dropOps } from "../../../src/oversight/findings/drops-sql.ts";
import { findingOps } from "../../../src/oversight/findings/sql.ts";
import { taskOps } from "../../../src/plugins/tools/peers/tasks-sql.ts";
import { chatTurn, serving, shells } from "../../plugins/tools/peers/support.ts";
import { chatIntake } from "../../support/chat-intake.ts";
import { INSTANCE } from "../../support/nats.ts";
import { deliver, project, until } from "../../support/project.ts";

const DAY = 86_400_000;
const agents = [{ name: "shell", owner: null, pauses: false }];

/** Chats whose every table gets the chat's own name, as a mark to search the files for. */
async function chats() {
  const omni = { instance: INSTANCE, key: { env: "HOOK_SECRET" }, backlog: 1 };
  const made = project({ triggers: { desk: { agent: "shell", omni } } });
  const host = await made.host();
  const { store } = host;
  const intake = chatIntake(host);
  const receive = (topic: string, chat: string, body: object) =>
    intake.receive(`omni.${topic}.${INSTANCE}.${chat}`, Buffer.from(JSON.stringify(body)));
  const message = (chatId: string, id: string) =>
    receive("message", chatId, {
      content: `${chatId} `.repeat(900),
      instanceId: INSTANCE,
      chatId,
      messageId: `${chatId}-${id}`,
    });

  const talk = async (chat: string, id = "1") => {
    await receive("session.reset", chat, { action: "kill" });
    for (const one of [id, id, "over-the-backlog"]) await message(chat, one);
    const { lease, turn } = (
      await store.run(queueOps.claim, { owner: "test", leaseMs: 600_000, limit: 1 })
    )[0]!;
    const asked = { type: "action", summary: chat, details: { body: chat }, digest: "d" } as const;
    const grant = await store.run(grantOps.askGrant, {
      lease,
      request: { ...asked, answer_within: DAY, use_within: DAY },
    });
    await store.run(grantOps.reject, { id: grant.id, by: "ada", reason: `not for ${chat}` });
    await store.run(findingOps.countWrites, {
      party: `shell@${INSTANCE}/${chat}`,
      turn: turn.id,
      paths: ["p"],
    });
    await store.run(dropOps.noteRemoteWrite, {
      resources: [chat],
      query: [],
      effect: "add",
      party: chat,
      turn: turn.id,
    });
    await store.run(queueOps.finish, {
      lease,
      entries: [{ kind: "action", at: Date.now(), summary: chat }],
      transcript: {
        agent: "shell",
        runtime: "command",
        session: "s",
        files: [{ path: "t", bytes: Buffer.from(chat) }],
      },
      outcome: { status: "succeeded", reply: `Hello ${chat}` },
    });
    return turn.id;
  };
  return { made, store, message, talk };
}

test("a forgotten chat is in no byte of the data folder, while another stays, the record verifies and a replay starts nothing", async () => {
  const { made, store, message, talk } = await chats();
  // From another process: the host stays open, and closing one of its files here would drop its locks.
  // Of PostgreSQL, only the rows count: its files are the server's.
  const filesHolding = (mark: string) =>
    made.database
      ? (made.dataBytes().match(mark)?.[0] ?? "")
      : String(spawnSync("grep", ["-rl", mark, made.data]).stdout);
  const [gone, kept] = ["chat-zebra", "chat-otter"];
  const turns: string[] = [];
  for (let round = 0; round < 12; round++) turns.push(await talk(round % 2 ? kept : gone, String(round)));
  const places = [{ name: `/shares/${gone}`, how: "read", refused: false }];
  await store.run(findingOps.raiseFinding, {
    kind: "shared_file",
    subject: "notes",
    places,
    turns: turns.slice(0, 2),
    agents,
  });
  await store.run(pauseOps.pause, { party: `shell@${INSTANCE}/${gone}`, owner: null, by: "ada" });
  await store.run(pauseOps.resume, { party: `shell@${INSTANCE}/${gone}`, by: "ada" });
  made.write("kept", (await made.cli(["audit", "checkpoint"])).stdout);

  expect(await made.cli(["forget", turns[0]!])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("turns: 6, transcripts: 1"),
  });
  expect(filesHolding(gone)).not.toBe("");
  expect(await made.json("forget", "desk", `${INSTANCE}/${gone}`, "--yes")).toMatchObject({
    turns: turns.filter((_, index) => index % 2 === 0),
  });

  expect(await made.json("audit", "verify", "--checkpoint", "kept")).toMatchObject({
    ok: true,
    problems: [],
  });
  expect(await store.run(turnOps.turn, turns[1]!)).toMatchObject({ reply: `Hello ${kept}` });
  expect(await store.run(turnOps.turn, turns[0]!)).toMatchObject({
    status: "succeeded",
    reply: null,
    scope: {},
  });
  expect(
    await store.run(outboxOps.laneIsEmpty, { kind: "omni-reply:desk", lane: `${INSTANCE}/${kept}` }),
  ).toBe(false);
  expect((await made.cli(["audit", "--search", "conversation"])).stdout).toContain(
    "removed a conversation of desk (turns: 6)",
  );
  expect(filesHolding(gone)).toBe("");
  await message(gone, "0");
  expect(await store.run(turnOps.turns, { limit: 99 })).toHaveLength(12);
});

test("a conversation with an open turn, or an unknown one, is refused and loses nothing", async () => {
  const { store, message, talk } = await chats();
  const turn = await talk("7");
  await message("7", "2");
  await expect(store.run(forgetOps.forget, { turn, by: "ada" })).rejects.toMatchObject({ code: "turn_open" });
  await expect(
    store.run(forgetOps.forget, { trigger: "desk", conversation: INSTANCE, by: "ada" }),
  ).rejects.toMatchObject({
    code: "conversation_unknown",
  });
  expect(await store.run(turnOps.turn, turn)).toMatchObject({ reply: "Hello 7" });
});

test("what a chat passed to other agents is forgotten with it", async () => {
  const made = project({
    agents: shells("a", "b"),
    triggers: {
      front: { agent: "a", allow: { peers: [{ to: "back", deliver: "allow" }], rooms: ["log"] } },
      back: { agent: "b", peer: { from: ["front"] } },
    },
  });
  const { store } = await serving(made);
  const script = (mark: string) =>
    `set -e; echo ${mark} > f; bulkhead deliver back f; bulkhead message back ': ${mark}'
     bulkhead task create back ${mark} ': ${mark}'; bulkhead room post log ${mark}`;
  const turn = await chatTurn(made, "front", "chat-zebra", script("says-zebra"));
  expect(turn).toMatchObject({ status: "succeeded", reason: null });
  await chatTurn(made, "front", "chat-otter", script("says-otter"));
  await made.settled(8);
  expect((await made.cli(["forget", turn.id, "--yes"])).code).toBe(0);
  expect((await verifyRecord(store)).problems).toEqual([]);
  expect(await store.run(taskOps.tasks, { limit: 9 })).toMatchObject([{ title: "says-otter" }]);
  await made.stopHost();
  expect(made.dataBytes().match(/(chat|says)-zebra/g)).toBeNull();
});

test("a turn with no conversation is forgotten with its retries, whichever is named", async () => {
  const made = project({ triggers: { work: { agent: "shell" } } });
  const { store } = await serving(made);
  const { turn } = await made.run("work", { prompt: "echo says-zebra" });
  const retried = await store.run(turnOps.retry, { id: turn.id, by: "ada" });
  await made.run("work", { prompt: "echo says-otter" });
  await made.settled(3);
  expect(await made.json("forget", retried.id, "--yes")).toMatchObject({ turns: [turn.id, retried.id] });
  await made.stopHost();
  expect(new Set(made.dataBytes().match(/says-(zebra|otter)/g))).toEqual(new Set(["says-otter"]));
});

test("each kind of retention removes only what is its own and old enough", async () => {
  const { made, store, message, talk } = await chats();
  const turn = await talk("chat-zebra");
  await message("chat-otter", "still-queued");
  const nothing = { payloads: 0, transcripts: 0, turns: 0, entries: 0 };
  const prune = async (retention: object) => {
    const pruned = await pruneAll(store, retention);
    expect((await verifyRecord(store)).problems).toEqual([]);
    return pruned;
  };
  expect(await prune({ payloads: DAY, transcripts: DAY, record: DAY })).toEqual(nothing);
  expect(await prune({ payloads: 0 })).toEqual({ ...nothing, payloads: 1 });
  await expect(store.run(turnOps.retry, { id: turn, by: "ada" })).rejects.toMatchObject({
    code: "turn_not_retryable",
  });
  expect(await prune({ transcripts: 0 })).toEqual({ ...nothing, transcripts: 1 });
  expect(await store.run(turnOps.turn, turn)).toMatchObject({ reply: "Hello chat-zebra" });
  expect(await prune({ record: 0 })).toMatchObject({ turns: 1 });
  expect(await prune({ record: 0 })).toEqual(nothing);
  expect((await made.cli(["audit", "compact"])).code).toBe(0);
  expect(await store.run(queueOps.claim, { owner: "test", leaseMs: 600_000, limit: 9 })).toMatchObject([
    { input: { payload: expect.stringContaining("chat-otter") } },
  ]);
  await made.stopHost();
  expect(made.dataBytes().includes("chat-zebra")).toBe(false);
});

test("a removal excuses only the bodies that it names, and nothing can be planted in its place", async () => {
  const { made, store, talk } = await chats();
  const [gone, kept] = [await talk("7"), await talk("8")];
  await store.run(forgetOps.forget, { turn: gone, by: "ada" });
  made.tamper(
    `UPDATE entries SET body = NULL WHERE kind IN ('reset', 'action'); UPDATE turns SET reply = 'x' WHERE id = '${gone}'`,
  );
  expect((await verifyRecord(store)).problems).toEqual([
    { chain: "host", problem: expect.stringContaining("no entry says why") },
    { chain: kept, problem: expect.stringContaining("no entry says why") },
    { chain: gone, problem: "the turn's reply is not the one on the record" },
  ]);
});

test("a host applies retention by itself, and a replay is still a duplicate afterwards", async () => {
  const made = project({
    retention: { record: "1s" },
    triggers: {
      hook: {
        agent: "shell",
        prompt: "echo hi",
        webhook: { scheme: "github", secret: { env: "HOOK_SECRET" } },
      },
    },
  });
  const send = async () =>
    deliver(`${(await (await made.host()).serve()).hooks}/hooks/hook`, { a: 1 }, { id: "one" });
  await send();
  const [turn] = await made.settled();
  await made.stopHost();
  await until(() => Date.now() > Date.parse(turn!.ended_at!) + 1000, "the turn to age");
  const { store } = await made.host();
  const replay = await send();
  await until(async () => (await store.run(turnOps.turn, turn!.id)).reply === null, "retention");
  expect(replay.body).toEqual({ status: "duplicate", turn: turn!.id });
  await made.stopHost();
  expect((await send()).body.status).toBe("duplicate");
});
