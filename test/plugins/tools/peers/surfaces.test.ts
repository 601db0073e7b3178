import { describe, expect, test } from "vitest";
import { outboxOps } from "../../../../src/engine/outbox/sql.ts";
import { pauseOps } from "../../../../src/engine/queue/pauses-sql.ts";
import { turnOps } from "../../../../src/engine/turns/sql.ts";
import { sha256 } from "../../../../src/lib/ids.ts";
import { inboxOps } from "../../../../src/oversight/inbox/sql.ts";
import { taskOps } from "../../../../src/plugins/tools/peers/tasks-sql.ts";
import { exoProject } from "../../../support/exo.ts";
import { project, SHELL_AGENT, until } from "../../../support/project.ts";
import { call } from "../mcp/support.ts";
import { chatTurn, serving, shells } from "./support.ts";

const SECRET = "made-up-token-0123456789";
const READS = ["cat **", "jq **", "cp **", "rm **"];

function team({ route = {}, a = {}, b = {}, ...top }: Record<string, object> = {}) {
  return project(
    {
      agents: {
        ...shells("cy"),
        ann: { ...SHELL_AGENT, owner: "ada" },
        bob: { ...SHELL_AGENT, owner: "ben" },
      },
      triggers: {
        a: {
          agent: "ann",
          secrets: { TOKEN: { env: "TOKEN" } },
          allow: { commands: READS, peers: [{ to: "b", ...route }], rooms: ["log"] },
          ...a,
        },
        b: {
          agent: "bob",
          peer: { from: ["a"] },
          allow: { commands: READS, peers: ["c"], rooms: ["log"] },
          ...b,
        },
        c: { agent: "cy", peer: { from: ["b"] }, allow: { commands: READS } },
      },
      ...top,
    },
    { env: { TOKEN: SECRET } },
  );
}
const EVENT = "/run/bulkhead/event.json";

describe("messages", () => {
  test("a message starts the receiver under its own policy, and its reply continues the asker", async () => {
    const scope = (from: string) => ({ pr: { from, type: "integer" } });
    const made = team({
      a: { scope: scope("pr"), conversation: "{{pr}}" },
      b: { scope: scope("origin.pr") },
    });
    const { store } = await serving(made);
    const script = `echo "echo back: pr $BULKHEAD_PR, token [$TOKEN], from $(jq -r .from.trigger ${EVENT})"`;
    const asked = await made.run("a", { prompt: `bulkhead message b '${script}'`, payload: { pr: 17 } });
    const [, b, back] = await made.settled(3);

    expect(JSON.parse(asked.stdout).turns).toEqual([b!.id]);
    expect(b).toMatchObject({
      trigger: "b",
      scope: { pr: 17 },
      origin: { source: "peer" },
      audience: asked.turn.audience,
    });
    expect(back).toMatchObject({ trigger: "a", conversation: "17", scope: { pr: 17 } });
    expect(back!.reply).toBe("back: pr 17, token [], from a");
    const event = await store.run(turnOps.turnEvent, { id: back!.id, max: 9999 });
    expect(JSON.parse(event!.payload).reply_to).toBe(JSON.parse(asked.stdout).id);
    expect(asked.entries.find(({ data }) => data.action === "peer")?.data).toMatchObject({
      to: "b",
      text: script,
    });
    expect((await made.cli(["audit", "verify"])).code).toBe(0);
  });

  test("a send to a trigger that is no peer, or that does not name the sender, starts nothing", async () => {
    const made = team({ a: { allow: { peers: ["b", "c"] } } });
    const run = await made.sh("a", "for to in c nobody; do bulkhead message $to hi; echo $?; done");
    expect(run.stdout).toBe("3\n3\n");
    expect(run.refusals.map(({ code }) => code)).toEqual(["peer_not_allowed", "peer_not_allowed"]);
    expect(await made.settled()).toHaveLength(1);
    expect((await made.load()).config.warnings[0]?.message).toMatch(/"c" takes nothing from this trigger/);
  });

  test.each([
    ["the route has `replies: false`", { replies: false }, ""],
    ["the sender wants none", {}, "--no-reply"],
  ])("no reply starts a turn when %s", async (_, route, flag) => {
    const made = team({ route });
    await serving(made);
    await made.run("a", { prompt: `bulkhead message b 'echo hello' ${flag}` });
    expect((await made.settled(2)).map(({ trigger }) => trigger)).toEqual(["a", "b"]);
  });

  test("the asker learns that the receiver failed, but not what it printed", async () => {
    const made = team({ a: { prompt: "bulkhead message b 'echo private; exit 1'" } });
    await serving(made);
    await made.run("a");
    const back = await made.recordOf((await made.settled(3))[2]!.id);
    const { prompt } = back.entries.find(({ kind }) => kind === "prompt")!.data;
    expect(prompt).toMatch(/<untrusted-\w+>\n.*"status":"failed","text":""/);
  });

  test("a reply's turn that fails is in the inbox, though its asker ran in the foreground", async () => {
    const made = team();
    const { store } = await serving(made);
    await made.run("a", { prompt: "bulkhead message b 'echo exit 1'" });
    const [, , back] = await made.settled(3);
    expect(await store.run(inboxOps.inbox, { limit: 9 })).toMatchObject([{ kind: "failed", turn: back!.id }]);
  });

  test("`run` says that the work goes on elsewhere, and the record says who sent it", async () => {
    const made = team();
    const { stderr } = await made.cli(["run", "a", "--prompt", "bulkhead message b hi"]);
    expect(stderr).toMatch(/run under `bulkhead serve`/);
    const [queued] = await made.json("turns");
    expect((await made.recordOf(queued.id)).entries[0]!.summary).toBe("b admitted from a (message)");
  });

  test("a scope value that the chain lacks is told to the sender, and starts nothing", async () => {
    const made = team({ b: { scope: { pr: { from: "origin.pr" } } } });
    const run = await made.sh("a", `bulkhead message b '{"origin": {"pr": 1}}'`);
    expect(run.stderr).toMatch(/b does not take this.*origin\.pr, which is missing/);
    expect(await made.settled()).toHaveLength(1);
  });

  test("neither a secret nor a decoy passes, in a text or in a file", async () => {
    const made = team({ route: { deliver: "allow" } });
    await serving(made);
    const script = `echo "x $TOKEN ${SECRET}" > f; bulkhead deliver b f "cat /run/bulkhead/deliveries/f ${EVENT} # $TOKEN ${SECRET}"`;
    await made.sh("a", script);
    const [, b] = await made.settled(2);
    expect(b!.reply).toMatch(/^x \*+ /);
    expect(b!.reply).not.toMatch(/decoy/);
    expect(made.dataBytes()).not.toContain(SECRET);
  });

  test("bad words get the usage, and exit 2", async () => {
    const calls = [
      "message b",
      "message b a b",
      "message b hi --loud",
      "dance",
      "room read log --after x",
      "deliver b",
    ];
    const run = await team().sh("a", calls.map((call) => `bulkhead ${call}; printf $?`).join("\n"));
    expect(run.stdout).toBe("222222");
    expect(run.stderr).toContain("text is missing, or is not text.\nUsage: bulkhead message TRIGGER TEXT");
  });
});

describe("limits", () => {
  const looping = (chains: object, script: string) =>
    project({
      chains,
      agents: { loop: { runtime: "command", command: ["bash", "-c", script] } },
      triggers: { loop: { agent: "loop", peer: { from: ["loop"] }, allow: { peers: ["loop"] } } },
    });
  const send = "bulkhead message loop again --no-reply";

  test.each([
    ["hops", { hops: 3 }, send, 4, "hop_limit"],
    ["turns", { turns: 5 }, `${send} & ${send} & ${send}; wait`, 6, "chain_limit"],
    ["per_minute", { per_minute: 2 }, send, 3, "rate_limit"],
    ["hops, with replies", { hops: 2 }, "bulkhead message loop again; echo ok", 5, "hop_limit"],
  ])("a loop ends at chains.%s", async (_, chains, script, total, code) => {
    const made = looping(chains, script);
    await serving(made);
    await made.run("loop");
    const turns = await made.settled(total);
    const records = await Promise.all(turns.map(({ id }) => made.recordOf(id)));
    expect(new Set(records.flatMap(({ refusals }) => refusals.map((one) => one.code)))).toEqual(
      new Set([code]),
    );
    expect(turns.filter(({ origin }) => (origin.peer as { kind?: string })?.kind !== "reply")).toHaveLength(
      script.includes("--no-reply") ? total : 3,
    );
  });
});

describe("files", () => {
  const PATH = "/run/bulkhead/deliveries/report.txt";

  test("a person approves the digest, and the receiver gets that copy, read-only", async () => {
    const made = team();
    const { store } = await serving(made);
    const look = `echo x > ${PATH} || rm -f ${PATH} || cat ${PATH}`;
    const sending = made.sh(
      "a",
      `echo first > report.txt; bulkhead deliver b report.txt '${look}'; echo later > report.txt`,
    );
    const item = await until(async () => (await store.run(inboxOps.inbox, { limit: 9 }))[0], "the request");
    expect(item.summary).toContain(sha256("first\n"));
    expect(await store.run(turnOps.turns, { limit: 9 })).toHaveLength(1);

    expect((await made.cli(["approve", item.id, "--digest", item.digest!])).code).toBe(0);
    expect(JSON.parse((await sending).stdout)).toMatchObject({
      name: "report.txt",
      sha256: sha256("first\n"),
    });
    expect((await made.settled(2))[1]!.reply).toBe("first");
  });

  test("a rejected file arrives nowhere", async () => {
    const made = team();
    const { store } = await serving(made);
    const sending = made.sh("a", "echo first > f; bulkhead deliver b f");
    await made.cli([
      "reject",
      (await until(async () => (await store.run(inboxOps.inbox, { limit: 9 }))[0], "the request")).id,
    ]);
    expect((await sending).code).toBe(3);
    expect(await made.settled()).toHaveLength(1);
  });

  test("content that is said to be base64, and is not, is refused", async () => {
    const made = team({ a: { allow: { commands: ["**"], peers: [{ to: "b", deliver: "allow" }] } } });
    const send = (content: string) =>
      made.sh("a", call("bulkhead", "deliver", { to: "b", name: "f", content, encoding: "base64" }));
    expect((await send("# A note!")).stdout).toContain("content is not base64");
    expect((await send("aGk=")).stdout).toContain(sha256("hi"));
    expect(await (await made.host()).store.run(turnOps.turns, { limit: 9, trigger: "b" })).toHaveLength(1);
  });

  test("a name cannot leave the folder, and a host's path is not opened", async () => {
    const made = team({ route: { deliver: "allow" } });
    const run = await made.sh(
      "a",
      `echo x > '/tmp/.. $x'; bulkhead deliver b '/tmp/.. $x'; bulkhead deliver b ${made.file}`,
    );
    expect(JSON.parse(run.stdout).name).toBe("_.__x");
    expect(run.stderr).toMatch(/Cannot read .*ENOENT/);
  });
});

describe("tasks", () => {
  test("a card is settled by the assignee's last words, and the result returns to the assigner", async () => {
    const made = team();
    await serving(made);
    await made.run("a", { prompt: `bulkhead task create b Count 'echo "bulkhead task list"'` });
    const [, , back] = await made.settled(3);
    const card = {
      title: "Count",
      status: "done",
      result: "bulkhead task list",
      owner: "ben",
      assigner: { trigger: "a", agent: "ann", person: "ada" },
      assignee: { trigger: "b", agent: "bob" },
    };
    expect(JSON.parse(back!.reply!).tasks).toMatchObject([card]);
    expect(await made.json("tasks")).toMatchObject([card]);
  });

  test("a `working` card waits for the assignee's own peer, and a failed turn fails its card", async () => {
    const made = team();
    await serving(made);
    const id = `$(jq -r .id ${EVENT})`;
    const work = `bulkhead task update ${id} working; bulkhead message c "echo bulkhead task update ${id} done true"`;
    await made.run("a", {
      prompt: `bulkhead task create b Long '${work}'; bulkhead task create b Bad 'exit 1'`,
    });
    await made.settled(7);
    expect(await made.json("tasks")).toMatchObject([
      { title: "Bad", status: "failed", result: null },
      { title: "Long", status: "done", result: "true" },
    ]);
  });

  test("a task that a pause cut short is open again on a retry, and its result returns", async () => {
    const made = team();
    const { store } = await serving(made);
    const work = "until bulkhead room read log | jq -e .posts[0] > /dev/null; do :; done; echo true";
    const [id] = JSON.parse(
      (await made.run("a", { prompt: `bulkhead task create b T '${work}'` })).stdout,
    ).turns;
    await until(async () => (await store.run(turnOps.turn, id)).status === "running", "the task to start");
    await made.cli(["pause", "bob"]);
    await made.settled(2);
    expect(await store.run(taskOps.tasks, { limit: 9 })).toMatchObject([{ status: "cancelled" }]);

    await store.run(turnOps.retry, { id, by: "ben" });
    expect(await store.run(taskOps.tasks, { limit: 9 })).toMatchObject([{ status: "open" }]);
    await made.sh("a", "bulkhead room post log go");
    await store.run(pauseOps.resume, { party: "bob", by: "ben" });
    expect((await made.settled(5))[4]).toMatchObject({ trigger: "a", origin: { peer: { kind: "result" } } });
    expect(await store.run(taskOps.tasks, { limit: 9 })).toMatchObject([{ status: "done", result: "true" }]);
  });

  test("a retry does not undo the assigner's cancellation", async () => {
    const made = team();
    const { store } = await made.host();
    await made.sh("a", "bulkhead task update $(bulkhead task create b T | jq -r .id) cancelled");
    const { id } = (await store.run(turnOps.turns, { limit: 1, trigger: "b" }))[0]!;
    await store.run(turnOps.cancel, { id, by: "ben" });
    await store.run(turnOps.retry, { id, by: "ben" });
    expect(await store.run(taskOps.tasks, { limit: 9 })).toMatchObject([{ status: "cancelled" }]);
  });

  test("an assigner cannot settle its card, and another event's turn cannot see or cancel it", async () => {
    const made = team();
    const first = await made.sh(
      "a",
      "id=$(bulkhead task create b T | jq -r .id); echo $id; bulkhead task update $id done",
    );
    const id = first.stdout.trim();
    const other = await made.sh(
      "a",
      `bulkhead task show ${id}; bulkhead task update ${id} cancelled; bulkhead task list`,
    );
    expect(first.stderr).toMatch(/Only its assignee/);
    expect(other.stdout).toBe('{"tasks":[]}\n');
    expect(await made.json("tasks", id)).toMatchObject({ status: "open" });
  });
});

describe("rooms", () => {
  test("members share a log, a post starts those that listen, and others are kept out", async () => {
    const made = team({
      b: { peer: { from: ["a"], rooms: ["log"] }, allow: { rooms: [{ room: "log", post: false }] } },
    });
    await serving(made);
    const text = "bulkhead room post log no; bulkhead room read log";
    await made.sh("a", `echo '${text}' | bulkhead room post log -`);
    const [a, b] = await made.settled(2);
    expect(JSON.parse(b!.reply!).posts).toMatchObject([
      { seq: 1, text, from: { trigger: "a", turn: a!.id } },
    ]);
    expect((await made.sh("a", "bulkhead room read log --after 1")).stdout).toBe('{"posts":[]}\n');
    expect(await made.sh("c", "bulkhead room read log")).toMatchObject({ code: 3, stdout: "" });
    expect(await made.json("rooms")).toHaveLength(1);
  });
});

describe("chats", () => {
  test("what one chat sent reaches no other through a room, a task or a receiver's conversation", async () => {
    const made = team({ route: { replies: false }, b: { conversation: "all" } });
    await serving(made);
    const note = `bulkhead task create b plum 'bulkhead room post log plum'`;
    await chatTurn(made, "a", "one", note);
    await made.settled(2);
    const look = "bulkhead room read log; bulkhead task list";
    const both = `${look}; bulkhead message b '${look}'`;
    await chatTurn(made, "a", "two", both);
    await chatTurn(made, "a", "one", both, "another member");
    await made.run("a", { prompt: both });
    const strangers = (await made.settled(8)).slice(2);
    await chatTurn(made, "a", "one", both);
    const turns = await made.settled(10);

    for (const { reply } of strangers) expect(reply).toContain('{"posts":[]}\n{"tasks":[]}');
    for (const { reply } of turns.slice(8)) expect(reply).toMatch(/"text":"plum".*\n.*"title":"plum"/);
    const received = turns.filter(({ trigger }) => trigger === "b");
    expect(new Set(received.map(({ conversation }) => conversation)).size).toBe(4);
    expect(received[0]).toMatchObject({
      conversation: received[4]!.conversation,
      audience: { name: "i/one" },
    });
  });

  test("a chat that `bulkhead run` names keeps its room apart too", async () => {
    const omni = { instance: "11111111-1111-4111-8111-111111111111", key: { env: "HOOK_SECRET" } };
    const made = team({ a: { omni, conversation: undefined, scope: {} } });
    const read = async (chat: string, before = ":") =>
      (await made.sh("a", `${before}; bulkhead room read log`, { instanceId: "i", chatId: chat })).stdout;
    expect(await read("one", "bulkhead room post log plum")).toContain("plum");
    expect(await read("two")).toBe('{"posts":[]}\n');
  });

  test("an Exo agent, which has one conversation, takes nothing from a chat", async () => {
    const made = exoProject("", {
      trigger: { peer: { from: ["a"] } },
      triggers: { a: { agent: "shell", allow: { peers: ["lab"] } } },
    });
    const { store } = await made.host();
    const send = "bulkhead message lab hi";
    expect((await chatTurn(made, "a", "one", send)).reason).toMatch(/chats would cross/);
    expect(await store.run(turnOps.turns, { limit: 9, trigger: "lab" })).toEqual([]);
    expect((await made.sh("a", send)).code).toBe(0);
  });

  test("one chat that uses up its rate leaves another's", async () => {
    const made = team({ chains: { per_minute: 1 } });
    const twice = "for n in 1 2; do bulkhead room post log x > /dev/null; printf $?; done";
    for (const chat of ["one", "two"]) expect((await chatTurn(made, "a", chat, twice)).reply).toBe("03");
  });

  test("a reply from two hops away returns to the chat that asked", async () => {
    const made = team();
    const { store } = await serving(made);
    await chatTurn(
      made,
      "a",
      "one",
      `bulkhead message b 'bulkhead message c "echo echo echo plum" > /dev/null' > /dev/null`,
    );
    expect((await made.settled(5))[4]).toMatchObject({
      trigger: "a",
      conversation: "i/one",
      reply: "plum",
      scope: { chat: "one" },
      origin: { source: "omni" },
    });
    const letters = await store.run(outboxOps.claimDue, { kind: "omni-reply:a", leaseMs: 9, limit: 9 });
    expect(letters).toMatchObject([{ body: { chat: "one", text: "plum" } }]);
  });
});

describe("config", () => {
  test.each([
    [{ a: { allow: { peers: ["bb"] } } }, /No trigger is named "bb"/],
    [{ b: { peer: { from: ["z"] } } }, /peer\.from\[0\]: No trigger is named "z"/],
    [{ b: { peer: {} } }, /Name the triggers under `from`/],
    [{ b: { peer: { rooms: ["other"] } } }, /not in the room "other"/],
    [{ b: { webhook: { scheme: "github", secret: { env: "HOOK_SECRET" } } } }, /A trigger has one source/],
  ])("%j is refused with its cause", async (change, message) => {
    await expect(team(change).load()).rejects.toThrow(message);
  });

  test("a scope value that the sender chooses is warned of", async () => {
    const { config } = await team({ b: { scope: { pr: { from: "text" } } } }).load();
    expect(config.warnings.map(({ message }) => message)).toEqual([
      expect.stringMatching(/sending agent chooses/),
    ]);
  });
});
