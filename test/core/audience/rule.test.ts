import fc from "fast-check";
import { expect, test } from "vitest";
import { describeAudience } from "../../../src/authoring/check/audience.ts";
import { audienceOf } from "../../../src/core/audience/audience.ts";
import { ownFolderName } from "../../../src/core/audience/own-folder.ts";
import { project } from "../../support/project.ts";

const scope = { chat: { from: "chat" }, user: { from: "user" }, sha: { from: "sha" } };
const EVENT = { chat: "c 1", user: "ana", sha: "f00", instance: "i", sender: "55" };
const ORDERS = "GET https://shop.example/orders/{{user}}";
const checkout = { url: "https://forge.example/a.git", ref: "main", commit: "{{sha}}" };
const omni = { instance: "11111111-1111-4111-8111-111111111111", key: { env: "HOOK_SECRET" } };
const mcp_servers = { s: { command: ["cat"], env: { WHO: "{{user}}" } }, plain: { command: ["cat"] } };

const withTrigger = (trigger: object) =>
  project({ mcp_servers, triggers: { t: { agent: "shell", scope, ...trigger } } });
const load = async (trigger: object) => (await withTrigger(trigger).load()).config.triggers.get("t")!;
const BY_USER = ["t/,user=ana", "each {{user}} of this trigger"];

test.each([
  [
    "a value in the prompt alone",
    { prompt: "{{user}}" },
    "",
    "the agent shell, the same for every event. To keep events apart, name a scope value in `audience`",
  ],
  ["a conversation", { conversation: "{{chat}}" }, "t/c%201", "each conversation {{chat}} of this trigger"],
  ["a fixed conversation", { conversation: "main" }, "t/main", "the conversation main of this trigger"],
  [
    "a conversation and a rule",
    { conversation: "{{chat}}", allow: { network: [ORDERS] } },
    "t/c%201,user=ana",
    "each {{user}} in each conversation {{chat}} of this trigger",
  ],
  ["a command rule", { allow: { commands: ["cat {{user}}"] } }, ...BY_USER],
  [
    "a body",
    { allow: { network: [{ request: "POST https://a.example/", json: { a: { b: "{{ user }}" } } }] } },
    ...BY_USER,
  ],
  ["an MCP argument", { allow: { mcp: { plain: [{ tool: "x", args: { a: "{{user}}" } }] } } }, ...BY_USER],
  ["an MCP server's variable", { allow: { mcp: { s: ["x"] } } }, ...BY_USER],
  ["a variable", { env: { WHO: "{{user}}" } }, ...BY_USER],
  [
    "a checkout's URL, but not its commit",
    { checkout: { ...checkout, url: "https://forge.example/{{user}}.git" } },
    ...BY_USER,
  ],
  ["a checkout's ref", { checkout: { ...checkout, ref: "refs/heads/{{user}}" } }, ...BY_USER],
  ["a ref, but not a base", { checkout: { ...checkout, ref: "{{user}}", base: "{{chat}}" } }, ...BY_USER],
  [
    "a base that a rule uses too",
    { checkout: { ...checkout, base: "{{user}}" }, allow: { network: [ORDERS] } },
    ...BY_USER,
  ],
  [
    "what confirms a checkout",
    {
      checkout: {
        ...checkout,
        confirm: { url: "https://forge.example/{{user}}", expect: { a: "{{sha}}", b: "{{chat}}" } },
      },
    },
    "t/,chat=c%201,user=ana",
    "each combination of {{chat}} and {{user}} of this trigger",
  ],
  [
    "what is looked up by a commit",
    {
      checkout,
      scope: { ...scope, user: { lookup: { request: "GET https://forge.example/{{sha}}", pick: "author" } } },
      allow: { network: [ORDERS] },
    },
    ...BY_USER,
  ],
  [
    "a lookup's input for its result",
    { scope: { ...scope, id: { lookup: { request: ORDERS, pick: "id" } } }, env: { ID: "{{id}}" } },
    ...BY_USER,
  ],
  [
    "a chat",
    { omni, scope: {} },
    "i/c 1",
    "each chat of this trigger. Transcripts and rooms are also kept apart by sender",
  ],
  [
    "a value of its own",
    { audience: "{{user}}", conversation: "{{chat}}" },
    "ana",
    "each {{user}}, here and in any trigger whose `audience` has that value",
  ],
  [
    "everyone",
    { audience: "everyone", allow: { network: [ORDERS] } },
    "",
    "everyone who reaches the agent shell",
  ],
])("the audience follows %s", async (_, written, name, words) => {
  const trigger = await load(written);
  expect([audienceOf(trigger.audience, EVENT).name, describeAudience(trigger)]).toEqual([name, words]);
});

test("a pull request keeps its audience over pushes, though a rule names the commit", async () => {
  const pull_request = {
    forge: "github",
    repo: "acme/app",
    secret: "TOKEN",
    may: ["read", "comment", "review", "status"],
  };
  const { audience } = await load({
    scope: {},
    secrets: { TOKEN: { env: "HOOK_SECRET" } },
    preset: { pull_request },
  });
  const of = (pr: number, sha: string, base: string) => audienceOf(audience, { pr, sha, base });
  expect(of(17, "a", "main")).toEqual(of(17, "b", "next"));
  expect(of(17, "a", "main").id).not.toBe(of(18, "a", "main").id);
});

test.each([
  ["user", /Write `everyone`, or a scope value/],
  ["{{usr}}", /\{\{usr\}\} is not in this trigger's scope/],
])("the audience %s is refused", async (audience, message) => {
  await expect(load({ audience })).rejects.toThrow(message);
});

test("each branch has one folder, over its pushes", async () => {
  const { audience } = await load({ checkout: { ...checkout, ref: "refs/heads/{{user}}" } });
  const folder = (user: string, sha: string) =>
    ownFolderName({ agent: "shell", audience: audienceOf(audience, { user, sha }) }, false);
  expect(new Set([folder("a", "1"), folder("a", "2"), folder("b", "1")]).size).toBe(2);
});

const lookUp = { lookup: { request: "GET https://shop.example/{{word}}", pick: "id" } };
const receiver = (from: string, audience: string) => ({
  agent: "shell",
  peer: { from: ["chat"] },
  scope: { word: { from }, id: lookUp },
  audience,
});
const chat = (audience?: string) => ({
  agent: "shell",
  omni,
  scope: { word: { from: "senderName" }, id: lookUp },
  audience,
  allow: { peers: ["help"] },
});

test.each([
  [chat("{{word}}"), receiver("origin.sender", "{{word}}"), /Whoever writes in the chat chooses \{\{word/],
  [chat("{{id}}"), receiver("origin.sender", "{{word}}"), /Whoever writes in the chat chooses \{\{id/],
  [chat(), receiver("text", "{{word}}"), /The sending agent chooses \{\{word/],
  [chat(), receiver("task.title", "{{id}}"), /The sending agent chooses \{\{id/],
  [chat(), receiver("origin.word", "{{id}}"), /Whoever writes to "chat" chooses \{\{id/],
  [chat("{{sender}}"), receiver("origin.sender", "{{id}}"), undefined],
])("nobody picks their own audience (%#)", async (first, help, message) => {
  const loading = project({ triggers: { chat: first, help } }).load();
  if (message) await expect(loading).rejects.toThrow(message);
  else expect((await loading).config.triggers.size).toBe(2);
});

test.each([
  ["another repository", "acme/lib", {}, true],
  ["the same repository", "acme/app", {}, false],
  ["another repository that `when` keeps out", "acme/lib", { when: { "from.trigger": "one" } }, false],
  ["another repository, and no rule for either", "acme/lib", { allow: { commands: ["cat {{pr}}"] } }, false],
])("a receiver gets a pull request's number from %s", async (_, repo, more, isRefused) => {
  const reviewer = (name: string) => ({
    agent: "shell",
    scope: { pr: { from: "pr" }, sha: { from: "sha" } },
    checkout: { ...checkout, url: `https://forge.example/${name}.git`, ref: "refs/pull/{{pr}}/head" },
    allow: { peers: ["label"] },
  });
  const label = {
    agent: "shell",
    peer: { from: ["one", "two"] },
    scope: { pr: { from: "origin.pr" } },
    allow: { network: ["POST https://forge.example/api/v1/repos/acme/app/issues/{{pr}}/labels"] },
    ...more,
  };
  const loading = project({ triggers: { one: reviewer("acme/app"), two: reviewer(repo), label } }).load();
  if (isRefused) await expect(loading).rejects.toThrow(/in acme\/app, but "two" supplies it from acme\/lib/);
  else expect((await loading).config.triggers.size).toBe(3);
});

test("`check` prints each trigger's audience", async () => {
  const made = withTrigger({ allow: { network: [ORDERS] } });
  expect((await made.cli(["check"])).stdout).toContain("  Its audience is each {{user}} of this trigger.\n");
  expect((await made.json("check")).triggers).toMatchObject([{ audience: BY_USER[1] }]);
});

test("no two events with different values share an id or a name, and a name stays short", () => {
  const value = fc.string({
    unit: fc.constantFrom(..."a,=/~%", "b=", "%2C", "é".repeat(250)),
    minLength: 1,
    maxLength: 3,
  });
  const events = fc.uniqueArray(fc.record({ a: value, b: value, c: value }, { requiredKeys: [] }), {
    selector: ({ a, b, c }) => JSON.stringify([a, b, c]),
    minLength: 100,
  });
  const rules = [
    { conversation: "{{a}}{{b}}" },
    { conversation: "{{a}}" },
    { declared: "{{a}}{{b}}{{c}}" },
    {},
  ];
  fc.assert(
    fc.property(events, fc.constantFrom(...rules), (scopes, rule) => {
      const all = scopes.map((one) => audienceOf({ trigger: "t", values: ["a", "b", "c"], ...rule }, one));
      expect(new Set(all.map(({ id }) => id)).size).toBe(scopes.length);
      expect(new Set(all.map(({ name }) => name)).size).toBe(scopes.length);
      expect(Math.max(...all.map(({ name }) => Buffer.byteLength(name)))).toBeLessThan(1700);
    }),
    { seed: 1, numRuns: 20 },
  );
});
