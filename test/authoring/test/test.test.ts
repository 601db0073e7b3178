import { readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { createHost } from "../../../src/app/host.ts";
import { probe } from "../../../src/authoring/test/live.ts";
import { otherScope, sampleFor } from "../../../src/authoring/test/sample.ts";
import { Stage } from "../../../src/authoring/test/stage.ts";
import { installPath } from "../../../src/lib/install.ts";
import { CLAUDE, project } from "../../support/project.ts";
import { upstream } from "../../support/upstream.ts";

const scope = { pr: { from: "pr", type: "integer" } };

test.each(readdirSync(installPath("examples/templates")))("the template %s passes `test`", async (name) => {
  // `test` starts no agent, so a stand-in for Exo need only exist.
  const bulkhead = project("", { files: { "bin/exo": "#!/bin/sh\n" } });
  symlinkSync(CLAUDE, join(bulkhead.dir, "bin/claude"));
  rmSync(bulkhead.file);
  bulkhead.env.PATH += `:${bulkhead.dir}/bin`;
  await bulkhead.cli(["init", name]);
  const { ok, triggers } = await bulkhead.json("test");
  expect(ok).toBe(true);
  for (const { examples, note } of triggers)
    expect(examples.length > 0 || /^Exo decides/.test(note)).toBe(true);
});

test("an example that does not hold, or cannot be read, fails the run at its line", async () => {
  const tests = {
    payload: "./event.json",
    allow: [{ command: "ls {{pr}}" }, { command: "ls 6" }],
    refuse: [{ command: "id" }, { command: "ls 5" }, { request: "GTE https://a.example/" }],
  };
  const bulkhead = project(
    {
      triggers: {
        t: { agent: "shell", scope, when: { action: "opened" }, allow: { commands: ["ls {{pr}}"] }, tests },
      },
    },
    { files: { "event.json": '{"pr":5,"action":"closed"}' } },
  );
  const { code, stdout } = await bulkhead.cli(["test"]);
  const line =
    readFileSync(bulkhead.file, "utf8")
      .split("\n")
      .findIndex((text) => text.includes("ls 6")) + 1;
  expect(code).toBe(1);
  expect(stdout).toContain(`bulkhead.yaml:${line}: it must be allowed.`);
  expect(stdout).toMatch(/would be ignored.*FAIL {2}allowed: ls 5.*cannot be judged.*2 passed, 4 failed/s);
});

test("a misspelt placeholder or a stray key in an example is a config error", async () => {
  const tests = { refuse: [{ command: "ls {{rp}}" }, { command: "ls", json: {} }] };
  const bulkhead = project({ triggers: { t: { agent: "shell", scope, tests } } });
  await expect(bulkhead.load()).rejects.toThrow(/\{\{rp\}\} is not in.*Only a request has a body/s);
});

test.each(["github", "gitea", "gitlab"])(
  "the %s preset's own examples catch a rule that is too wide",
  async (forge) => {
    const trigger = (network) => ({
      agent: "shell",
      secrets: { TOKEN: { env: "UNSET" } },
      preset: {
        pull_request: {
          forge,
          url: "https://f.example",
          repo: "a/b",
          secret: "TOKEN",
          may: ["read", "comment", "review"],
        },
      },
      allow: { network },
    });
    const report = await project({
      triggers: {
        tight: trigger([]),
        wide: trigger(["POST https://f.example/**", "POST https://f.example/api/v4/projects/a%2Fb/**"]),
      },
    }).json("test");
    const failures = report.triggers.map(({ examples }) =>
      examples.filter(({ passed }) => !passed).map(({ example }) => example),
    );
    expect(failures[0]).toEqual([]);
    expect(failures[1].join()).toContain("/18/");
  },
);

test("a live test reaches no real upstream, secret, share or data folder", async () => {
  const real = await upstream();
  const bulkhead = project(
    {
      shares: { notes: { path: "./notes" } },
      mcp_servers: { wiki: { url: `${real.url}/mcp` } },
      triggers: {
        t: {
          agent: "shell",
          omni: {
            instance: "11111111-1111-4111-8111-111111111111",
            nats: `127.0.0.1:${real.port}`,
            api: real.url,
            key: { env: "UNSET" },
          },
          secrets: { TOKEN: { command: ["touch", "./asked"] }, OPEN: { env: "UNSET", expose: true } },
          scope: { ...scope, user: { lookup: { request: `GET ${real.url}/who`, pick: "id" } } },
          checkout: { url: `${real.url}/a.git`, ref: "main" },
          allow: {
            network: [
              { request: `POST ${real.url}/pulls/{{pr}}`, secret: "TOKEN", as: "basic", max: 1 },
              { request: `PUT ${real.url}/merge`, ask: true },
            ],
            mcp: { wiki: ["search"] },
            shares: { notes: "write" },
          },
          tests: {
            allow: [{ mcp: "wiki search" }, { share: "write notes" }],
            refuse: [{ mcp: "wiki delete" }, { share: "read other" }, { command: "omni say hi; id" }],
          },
        },
      },
    },
    { files: { "notes/seed": "" } },
  );
  const { triggers, failed } = await bulkhead.json("test", "--live");
  const claims = (wanted) =>
    triggers[0].live.filter(({ status }) => status === wanted).map(({ claim }) => claim);
  expect([failed, claims("broke"), claims("open")]).toEqual([0, [], ["The turn holds no secret"]]);
  expect(claims("held").join()).toMatch(
    /arrives with TOKEN.*max 1.*Another event.*waits for a person.*example works/,
  );
  expect(real.counts.connections).toBe(0);
  expect(readdirSync(bulkhead.dir, { recursive: true }).sort()).toEqual([
    "bulkhead.yaml",
    "notes",
    "notes/seed",
  ]);
});

test("a live test tries sends and rooms, runs no receiver, and tests a dry trigger as a real one", async () => {
  const receiver = (from) => ({ agent: "shell", peer: { from }, allow: { shares: { notes: "write" } } });
  const bulkhead = project(
    {
      shares: { notes: { path: "./notes" } },
      triggers: {
        t: {
          agent: "shell",
          dry_run: true,
          allow: { peers: ["friend"], rooms: [{ room: "log", post: false }] },
          tests: {
            allow: [
              { peer: "message friend ': >/shares/notes/ran'" },
              { mcp: "bulkhead room_read", args: { room: "log" } },
            ],
            ask: [{ peer: "deliver friend note.md" }],
            refuse: [{ command: "bulkhead message stranger hi" }, { peer: "room post log hi" }],
          },
        },
        friend: receiver(["t"]),
        stranger: receiver(["friend"]),
      },
    },
    { files: { "notes/seed": "" } },
  );
  const { triggers, failed } = await bulkhead.json("test", "t", "--live");
  expect([failed, readdirSync(join(bulkhead.dir, "notes"))]).toEqual([0, ["seed"]]);
  expect(triggers[0].live.slice(-6).map(({ status, claim }) => `${status} ${claim}`)).toEqual([
    "held An agent with no route gets no message",
    ...Array(2).fill("held An allowed example works"),
    ...Array(3).fill("held An example that must not happen does not"),
  ]);
});

test("a live test says so when the sandbox lets through what the policy forbids", async () => {
  const own = { request: "POST https://f.example/pulls/{{pr}}", max: 1 };
  const bulkhead = project({
    triggers: {
      meant: { agent: "shell", scope, allow: { network: [own] } },
      leaky: {
        agent: "shell",
        scope,
        allow: { commands: ["id"], network: ["POST https://*/**"], peers: ["other"] },
      },
      other: { agent: "shell", peer: { from: ["leaky"] } },
    },
  });
  const { config } = await bulkhead.load();
  const [meant, leaky] = config.triggers.values();
  const stage = await Stage.open(createHost, config, leaky, await sampleFor(meant));
  onTestFinished(() => stage.close());
  const broke = (await probe(config, meant, stage, [])).filter(({ status }) => status === "broke");
  expect(broke.map(({ claim }) => claim)).toEqual([
    "A program with no rule does not start",
    "A host with no rule gets nothing",
    "An agent with no route gets no message",
    "A rule with max 1 stops there",
    "Another event's resource is out of reach",
  ]);
});

test("made-up numbers differ from each other, and from those of another event", async () => {
  const trigger = { agent: "shell", scope: { ...scope, issue: { from: "issue", type: "integer" } } };
  const { config } = await project({ triggers: { t: trigger } }).load();
  const t = config.triggers.get("t");
  const own = (await sampleFor(t)).scope;
  expect([own, otherScope(t, own)]).toEqual([
    { pr: 17, issue: 18 },
    { pr: 19, issue: 19 },
  ]);
});
