import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { explainAttempt } from "../../../src/authoring/explain/explain.ts";
import { splitShellLine } from "../../../src/authoring/explain/shell.ts";
import { CLAUDE, project } from "../../support/project.ts";

const CONFIG = `version: 1
agents:
  claude: { runtime: claude, binary: ${CLAUDE}, model: { key: { env: UNSET_KEY } } }
triggers:
  t:
    agent: claude
    secrets: { TOKEN: { env: UNSET_TOKEN } }
    scope:
      pr: { from: pr, type: integer }
      customer: { lookup: { request: "GET https://shop.example/{{pr}}", pick: id }, optional: true }
    allow:
      tools: [Bash]
      commands:
        - git diff **
        - { run: git push, ask: true }
      network:
        - { request: "POST https://f.example/pulls/{{pr}}", secret: TOKEN, json: { body: "*" } }
        - GET https://shop.example/orders/{{customer}}
        - GET http://*/**
`;
const setUp = () => {
  const bulkhead = project(CONFIG, { files: { "event.json": '{"pr":5}' } });
  return {
    bulkhead,
    explain: (...args) => bulkhead.cli(["explain", "t", "--payload", "event.json", ...args]),
  };
};

test("with no secret at hand, explain names the rule and its line, or the nearest miss and a rule", async () => {
  const { explain, bulkhead } = setUp();
  const [allowed, refused, asked, all] = await Promise.all([
    explain("--request", "POST https://f.example/pulls/5", "--body", '{"body":"x"}'),
    explain("--command", "git diff | git fetch origin pull/5/head"),
    explain("--command", "git push", "--json"),
    explain(),
  ]);
  expect(allowed).toMatchObject({ code: 0, stdout: expect.stringMatching(/line 17\)\n.*with TOKEN/) });
  expect(refused.code).toBe(3);
  expect(refused.stdout).toMatch(
    /allowed {2}git diff\n.*refused.*Nearest rule: .*- git fetch origin pull\/\{\{pr\}\}\/head/s,
  );
  expect([asked.code, JSON.parse(asked.stdout)]).toMatchObject([3, { verdict: "ask", rule: { line: 15 } }]);
  expect(all.stdout).toContain("POST https://f.example/pulls/5");
  expect(readdirSync(bulkhead.dir)).not.toContain(".bulkhead");
});

test("a looked-up value is given with --scope, and must be in the scope", async () => {
  const { explain } = setUp();
  const orders = (...args) => explain("--request", "GET https://shop.example/orders/c9", ...args);
  const results = await Promise.all([
    orders(),
    orders("--scope", "customer=c9"),
    orders("--scope", "custmer=c9"),
  ]);
  expect(results.map(({ code }) => code)).toEqual([3, 0, 2]);
  expect(results[0].stdout).toContain("With no customer");
  expect(results[2].stderr).toContain('Did you mean "customer"?');
});

test("the agent CLI cannot start again, and a wildcard opens no private address", async () => {
  const { loadConfig } = await import("../../../src/app/config.ts");
  const { config } = await loadConfig(setUp().bulkhead.file, { secrets: "none" });
  const trigger = config.triggers.get("t");
  const code = (attempt) => explainAttempt(config, trigger, { pr: 5 }, attempt).steps.at(-1).code;
  expect(code({ command: `${trigger.agent.path} -p x` })).toBe("max_reached");
  expect(code({ command: "./built" })).toBe("program_not_allowed");
  expect(code({ request: "GET http://10.0.0.1/" })).toBe("address_not_allowed");
  expect(code({ request: "GET http://docs.example/" })).toBeUndefined();
  expect(() => code({ command: "git diff $(id)" })).toThrow("Only running this line can tell");
  expect(() => code({ command: "id", request: "GET http://a/" })).toThrow("exactly one");
});

test("a send is judged by its route and by the receiver, and a miss names the route that it lacks", async () => {
  const receiver = (more = {}) => ({ agent: "shell", peer: { from: ["t"] }, ...more });
  const bulkhead = project({
    triggers: {
      t: { agent: "shell", allow: { peers: ["picky", "filed"] } },
      picky: receiver({ scope: { pr: { from: "origin.pr" } } }),
      filed: receiver({ when: { "file.name": "a.md" } }),
      willing: receiver(),
    },
  });
  const explain = (line) => bulkhead.cli(["explain", "t", "--peer", line]);
  expect(await explain("message willing hi")).toMatchObject({
    code: 3,
    stdout: expect.stringMatching(/allow.peers:\n +- \{ to: willing, max: 1 \}\n +Warning/),
  });
  const { config } = await bulkhead.load();
  const step = (peer) => explainAttempt(config, config.triggers.get("t"), {}, { peer }).steps[0];
  expect(step("message picky hi")).toMatchObject({ verdict: "refuse", code: "peer_declined" });
  expect(step("deliver filed a.md")).toMatchObject({
    verdict: "ask",
    notes: [expect.stringContaining("file.name")],
  });
  expect(() => step("mesage picky hi")).toThrow("is no `bulkhead` command");
  expect(() => step("message picky")).toThrow("text is missing");
});

test.each([
  ["a 'b c'|d&&e;f\ng", [["a", "b c"], ["d"], ["e"], ["f"], ["g"]]],
  ['X=1 a "\\$b" \\; >out 2>&1 <in # c', [["a", "$b", ";"]]],
  ["exec a '$b' '{1,2}' c#d", [["a", "$b", "{1,2}", "c#d"]]],
  ...[
    'a "$b"',
    "a `b`",
    "(a)",
    "a <<E",
    "for a in b",
    "a 'b",
    "a {1,2}",
    "PATH=. a",
    "a >",
    "a $'b'",
    "#",
  ].map((line) => [line, undefined]),
])("the shell line %j is read as %j", (line, commands) => {
  expect(splitShellLine(line).value?.map(({ argv }) => argv)).toEqual(commands);
});
