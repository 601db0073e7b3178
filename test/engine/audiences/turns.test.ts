import { expect, test } from "vitest";
import { mapOf } from "../../../src/authoring/map/map.ts";
import { partyOf } from "../../../src/core/audience/party.ts";
import { pauseOps } from "../../../src/engine/queue/pauses-sql.ts";
import { turnOps } from "../../../src/engine/turns/sql.ts";
import { verifyRecord } from "../../../src/oversight/audit/verify.ts";
import { findingOps } from "../../../src/oversight/findings/sql.ts";
import { mayShareRoom } from "../../../src/plugins/tools/peers/chain-audience.ts";
import { agentFor, HOST_ENV, scripted } from "../../plugins/runtimes/clis.ts";
import { serving, shells } from "../../plugins/tools/peers/support.ts";
import { exoConfig, exoProject } from "../../support/exo.ts";
import { deliver, project } from "../../support/project.ts";
import { shellSteps } from "../../support/scripted-model.ts";
import { upstream } from "../../support/upstream.ts";

const webhook = { scheme: "github", secret: { env: "HOOK_SECRET" } };
const scope = { chat: { from: "chat" }, user: { from: "user" } };
const ORDERS = ["GET https://shop.example/orders/{{user}}"];
const NOTE = "cat /shares/memory/notes; echo $BULKHEAD_CHAT-$BULKHEAD_USER >> /shares/memory/notes";

const desk = (trigger: object = {}, allow: object = {}) => ({
  shares: { memory: { path: "./memory" } },
  triggers: {
    desk: {
      agent: "shell",
      webhook,
      scope,
      conversation: "{{chat}}",
      prompt: NOTE,
      allow: { commands: ["cat **"], shares: { memory: "own" }, ...allow },
      ...trigger,
    },
  },
});
const FILES = { files: { "memory/.keep": "" } };

test("one user's orders reach no other user's model request in the same chat, nor a wider audience later", async () => {
  const shop = await upstream(({ url }, response) => response.end(`a parcel for ${url.slice(8)}`));
  const model = await scripted((call) =>
    shellSteps(call.prompt.includes("My orders") ? [`curl -s ${shop.url}/orders/ana`] : [])(call),
  );
  const config = (more = {}) => ({
    agents: { a: agentFor("claude", model.url) },
    triggers: {
      desk: {
        agent: "a",
        webhook,
        scope,
        conversation: "{{chat}}",
        allow: { tools: ["Bash"], commands: ["curl **"], network: [`GET ${shop.url}/orders/{{user}}`] },
        ...more,
      },
    },
  });
  const made = project(config(), { env: HOST_ENV });
  let { hooks } = await (await made.host()).serve();
  let sent = 0;
  const modelSaw = async (user: string, text: string) => {
    model.requests.length = 0;
    await deliver(`${hooks}/hooks/desk`, { chat: "one", user, text });
    expect((await made.settled(++sent)).at(-1)!.status).toBe("succeeded");
    return model.requests.some(({ raw }) => raw.includes("a parcel for ana"));
  };
  expect([
    await modelSaw("ana", "My orders"),
    await modelSaw("ben", "Hi"),
    await modelSaw("ana", "Hi"),
  ]).toEqual([true, false, true]);

  await made.stopHost();
  made.configure(config({ audience: "everyone" }));
  ({ hooks } = await (await made.host()).serve());
  expect(await modelSaw("ana", "Hi again")).toBe(false);
}, 120_000);

test.each([
  [undefined, ["", "", "one-ana"]],
  ["{{user}}", ["", "one-ana", ""]],
  ["everyone", ["", "one-ana", "one-ana\ntwo-ana"]],
])("with the audience %s, an `own` share and a room reach just that far", async (audience, expected) => {
  const made = project(desk({ audience }, { rooms: ["log"] }), FILES);
  const seen = { notes: [] as string[], posts: [] as string[] };
  for (const [chat, user] of [
    ["one", "ana"],
    ["two", "ana"],
    ["one", "ben"],
  ]) {
    const script = `bulkhead room read log; bulkhead room post log ${chat}-${user} > /dev/null; ${NOTE}`;
    const [room, ...notes] = (await made.sh("desk", script, { chat, user })).stdout.trim().split("\n");
    seen.notes.push(notes.join("\n"));
    seen.posts.push(
      JSON.parse(room!)
        .posts.map(({ text }) => text)
        .join("\n"),
    );
  }
  expect(seen).toEqual({ notes: expected, posts: expected });
});

test("two conversations are two parties in a `write` share, as the map foretells", async () => {
  const made = project(desk({}, { shares: { memory: "write" } }), FILES);
  for (const chat of ["one", "two"]) await made.sh("desk", NOTE, { chat, user: "ana" });
  const { store, config } = await made.host();
  expect((await store.run(findingOps.findings, { limit: 9 })).map(({ parties }) => parties)).toContainEqual([
    "shell@desk/one",
    "shell@desk/two",
  ]);
  expect(mapOf(config).routes).toMatchObject([{ from: "trigger:desk", to: "trigger:desk", by: "files" }]);
});

test.each([
  [undefined, false],
  ["everyone", true],
])(
  "with the audience %s, the map says whether an `own` share or a room leads on",
  async (audience, reaches) => {
    for (const allow of [{ shares: { memory: "own" } }, { rooms: ["log"] }]) {
      const config = desk({ audience, allow });
      const made = project(
        { ...config, triggers: { ...config.triggers, other: { agent: "shell", allow } } },
        FILES,
      );
      const [reach] = mapOf((await made.load()).config).reach;
      expect(reach!.targets.some(({ node }) => node === "trigger:other")).toBe(reaches);
    }
  },
);

test("a queued turn gets the audience of the rules that it runs under, and the record says so", async () => {
  const made = project(desk(), FILES);
  const before = await made.host();
  await before.store.run(pauseOps.pause, { party: "shell", owner: null, by: "ada" });
  const { hooks } = await before.serve();
  for (const user of ["ana", "ben"]) await deliver(`${hooks}/hooks/desk`, { chat: "one", user });
  await made.stopHost();

  made.configure(desk({}, { network: ORDERS }));
  await (await made.host()).store.run(pauseOps.resume, { party: "shell", by: "ada" });
  const { store } = await serving(made);
  expect(await made.settled(2)).toMatchObject([
    { status: "succeeded", reply: "", audience: { name: "desk/one,user=ana" } },
    { status: "succeeded", reply: "", audience: { name: "desk/one,user=ben" } },
  ]);
  expect((await verifyRecord(store)).problems).toEqual([]);
  made.tamper("UPDATE turns SET audience = replace(audience, 'ben', 'ana')");
  expect((await verifyRecord(store)).problems).toMatchObject([
    { problem: expect.stringContaining("audience is not the one") },
  ]);
});

test("a looked-up value can be the audience, and those who have none stay apart", async () => {
  const shop = await upstream(({ url }, response) => response.end(url.includes("ana") ? '{"id": 7}' : "{}"));
  const lookup = { request: `GET ${shop.url}/{{user}}`, pick: "id" };
  const customer = { lookup, type: "integer", optional: true };
  const made = project(desk({ audience: "{{customer}}", scope: { ...scope, customer } }), FILES);
  const say = (user: string) => made.sh("desk", NOTE, { chat: "one", user });
  const seen = [];
  for (const user of ["ana", "ben", "ana2", "cy"]) seen.push((await say(user)).stdout);
  expect(seen).toEqual(["", "", "one-ana\n", ""]);

  await made.cli(["pause", "shell@7"]);
  expect((await say("ana")).turn).toMatchObject({
    status: "refused",
    reason: expect.stringContaining("shell@7 was paused"),
  });
});

test("a conversation's pause holds each of its audiences, and no other conversation", async () => {
  const made = project(desk({}, { network: ORDERS }), FILES);
  const { hooks } = await (await made.host()).serve();
  expect((await made.cli(["pause", "shell@desk/one"])).code).toBe(0);
  const held = (await deliver(`${hooks}/hooks/desk`, { chat: "one", user: "ana" })).body.turn;
  expect((await made.sh("desk", ":", { chat: "one,user=ana", user: "ana" })).turn.status).toBe("succeeded");
  expect((await made.sh("desk", ":", { chat: "one", user: "ben" })).turn.status).toBe("refused");
  expect(await made.json("resume", "shell@desk/one")).toMatchObject({ queued: 1 });
  expect((await made.settled()).find(({ id }) => id === held)!.status).toBe("succeeded");
});

test("`forget` leaves no byte of an audience's name", async () => {
  const made = project(desk({}, { shares: { memory: "write" }, network: ORDERS }), FILES);
  const payload = { chat: "chat-zebra", user: "user-zebra" };
  const { turn } = await made.run("desk", { payload });
  await made.run("desk", { payload: { chat: "two", user: "ben" } });
  for (const command of ["pause", "resume"]) await made.cli([command, "shell@desk/chat-zebra"]);
  expect(made.dataBytes()).toContain("shell@desk/chat-zebra,user=user-zebra");
  expect((await made.cli(["forget", turn.id, "--yes"])).code).toBe(0);
  expect(made.dataBytes()).not.toMatch(/[/=](chat|user)-zebra/);
});

test.each([
  [undefined, ["", "", "ana"]],
  ["everyone", ["", "ana", "ana\nben"]],
])(
  "a receiver with the audience %s keeps notes that far, and its room is its chain's",
  async (audience, notes) => {
    const made = project(
      {
        shares: { memory: { path: "./memory" } },
        agents: shells("a", "b"),
        triggers: {
          front: { agent: "a", scope, allow: { peers: [{ to: "back", replies: false }] } },
          back: {
            agent: "b",
            peer: { from: ["front"] },
            audience,
            // Only this rule tells the users apart.
            scope: { user: { from: "origin.user" } },
            allow: { commands: ["cat **"], shares: { memory: "own" }, rooms: ["log"], network: ORDERS },
          },
        },
      },
      FILES,
    );
    await serving(made);
    const seen = [];
    for (const user of ["ana", "ben", "ana"]) {
      const script = `bulkhead room read log; cat /shares/memory/n; echo ${user} >> /shares/memory/n; bulkhead room post log x >&2`;
      await made.sh("front", `bulkhead message back '${script}'`, { chat: "one", user });
      const [room, ...lines] = (await made.settled(2 * seen.length + 2)).at(-1)!.reply!.split("\n");
      seen.push([JSON.parse(room!).posts.length, lines.join("\n")]);
    }
    expect(seen).toEqual([0, 0, 1].map((posts, index) => [posts, notes[index]]));
  },
);

test.each([undefined, "everyone"])(
  "two agents with the audience %s do not meet in a receiver, and each one's triggers do",
  async (audience) => {
    const allow = { peers: [{ to: "help", replies: false }], rooms: ["log"] };
    const owning = { commands: ["cat **"], shares: { memory: "own" }, rooms: ["log"] };
    const made = project(
      {
        shares: { memory: { path: "./memory" } },
        agents: shells("a", "b", "helper"),
        triggers: {
          ta: { agent: "a", audience, allow },
          tb: { agent: "b", audience, allow },
          again: { agent: "a", allow },
          help: { agent: "helper", peer: { from: ["ta", "tb", "again"] }, allow: owning },
          itself: { agent: "helper", audience, allow: owning },
        },
      },
      FILES,
    );
    const { config } = await serving(made);
    const look = "bulkhead room read log; cat /shares/memory/n";
    const seen = [];
    for (const name of ["ta", "tb", "again"]) {
      const script = `${look}; echo note-${name} >> /shares/memory/n; bulkhead room post log post-${name} >&2`;
      await made.sh(name, `bulkhead message help '${script}'`);
      const turn = (await made.settled(2 * seen.length + 2)).at(-1)!;
      seen.push([partyOf(turn), ...(turn.reply!.match(/(note|post)-\w+/g) ?? [])]);
    }
    expect(seen).toEqual([["helper@agent=a"], ["helper@agent=b"], ["helper@agent=a", "post-ta", "note-ta"]]);
    expect((await made.sh("itself", look)).stdout).not.toMatch(/(note|post)-/);
    expect((await made.sh("tb", look)).stdout.match(/post-\w+/g)).toEqual(["post-tb"]);
    const all = [...config.triggers.values()];
    const [ta, tb, again] = all;
    expect([tb, again].map((other) => mayShareRoom(ta!, other!, all))).toEqual([false, true]);
  },
);

test("an Exo agent takes the chains of two agents only with `audience: everyone`", async () => {
  const allow = { peers: ["lab"] };
  const load = (audience?: string) => {
    const config = exoConfig({
      trigger: { peer: { from: ["a", "b"] }, audience },
      triggers: { a: { agent: "shell", allow }, b: { agent: "other", allow } },
    });
    const made = exoProject("");
    made.configure({ ...config, agents: { ...config.agents, ...shells("other") } });
    return made.load();
  };
  await expect(load()).rejects.toThrow(/would cross: shell, other/);
  await load("everyone");
});

test.each([
  [undefined, 0],
  ["everyone", 1],
])("an Exo agent with the audience %s takes %i messages of a narrower one", async (audience, count) => {
  const made = exoProject("", {
    trigger: { peer: { from: ["a"] }, audience },
    triggers: { a: { agent: "shell", scope, conversation: "{{chat}}", allow: { peers: ["lab"] } } },
  });
  const { stderr } = await made.sh("a", "bulkhead message lab hi", { chat: "one", user: "ana" });
  expect(stderr.includes("`audience: everyone`")).toBe(count === 0);
  expect(await (await made.host()).store.run(turnOps.turns, { limit: 9, trigger: "lab" })).toHaveLength(
    count,
  );
});

test.each([
  ["{{chat}}", 0],
  ["*", 1],
])("a trigger that posts to its own chat and reads chat %s has %i routes to itself", async (read, count) => {
  const network = ["POST https://chat.example/{{chat}}", `GET https://chat.example/${read}`];
  expect(mapOf((await project(desk({}, { network }), FILES).load()).config).routes).toHaveLength(count);
});
