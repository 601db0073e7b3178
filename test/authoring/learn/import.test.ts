import { expect, test } from "vitest";
import { parse } from "yaml";
import { importPermissions } from "../../../src/authoring/learn/import.ts";
import { type ClaudeSettings, readClaudeSettings } from "../../../src/plugins/claude-settings.ts";
import { project } from "../../support/project.ts";

function imported(permissions: object) {
  const settings = readClaudeSettings(JSON.stringify({ permissions })) as ClaudeSettings;
  const { allow, notes } = importPermissions(settings, (program) => program !== "cd");
  const { tools, ...rules } = allow;
  return { tools, rules, notes: notes.map(({ outcome, rule }) => `${outcome} ${rule}`) };
}

test.for<[string, object]>([
  ["Bash(git diff:*)", { commands: ["git diff **"] }],
  ["Bash(git log *)", { commands: ["git log **"] }],
  ["Bash(make test)", { commands: ["make test"] }],
  ["Bash", { commands: ["**"] }],
  ["WebFetch(domain:docs.example)", { network: ["GET https://docs.example/**"] }],
])("%s carries over as it is", ([rule, rules]) => {
  expect(imported({ allow: [rule, rule] })).toMatchObject({ rules, notes: [] });
});

test.for([
  ...[
    "ls*",
    "* --help",
    "cd *",
    "./run.sh",
    "a | b",
    "A=1 make",
    "echo $HOME",
    "echo '{{pr}}'",
    "ls **",
    "",
  ].map((pattern) => `Bash(${pattern})`),
  ...["WebFetch", "WebFetch(domain:*)", "mcp__tracker", "mcp__tracker__*", "Agent(Explore)"],
])("%s is dropped, with a note", (rule) => {
  expect(imported({ allow: [rule] })).toEqual({
    tools: ["Read", "Glob", "Grep"],
    rules: {},
    notes: [`dropped ${rule}`],
  });
});

test.for([
  ["Bash(git *)", "Bash(git push *)"],
  ["Bash(git push *)", "Bash(git * --force)"],
  ["Bash(rm x)", "Bash"],
  ["Bash", "Bash(curl *)"],
  ["WebFetch(domain:a.example)", "WebFetch"],
  ["WebFetch(domain:*.example)", "WebFetch(domain:a.example)"],
  ["mcp__tracker__close", "mcp__tracker"],
  ["mcp__tracker__close", "mcp__*"],
  ["Write", "Edit"],
])("%s is not allowed beside a deny of %s", ([allow, deny]) => {
  expect(imported({ allow: [allow], deny: [deny] })).toEqual({
    tools: ["Read", "Glob", "Grep"],
    rules: {},
    notes: [`dropped ${allow}`],
  });
});

test("what asked still asks, and every other difference is told", () => {
  expect(
    imported({
      allow: ["Bash(git *)", "Bash(ls * x)", "Edit(src/**)", "mcp__tracker__search"],
      ask: ["Bash(git push *)", "WebSearch"],
      deny: ["Read(./.env)", "Bash(rm *)", "Grep"],
      defaultMode: "plan",
    }),
  ).toEqual({
    tools: ["Bash", "Read", "Edit", "Glob"],
    rules: {
      commands: [{ run: "git **", ask: true }, "ls * x", { run: "git push **", ask: true }],
      mcp: { tracker: ["search"] },
    },
    notes: [
      ...["Bash(git *)", "Bash(ls * x)", "Edit(src/**)", "mcp__tracker__search"].map(
        (rule) => `changed ${rule}`,
      ),
      ...["WebSearch", "Read(./.env)", "defaultMode"].map((rule) => `dropped ${rule}`),
    ],
  });
});

test("spaces round a rule change nothing, in a denial least of all", () => {
  const { rules } = imported({ allow: [" Bash(ls) ", "Bash(git *)"], deny: [" Bash(git push *) "] });
  expect(rules).toEqual({ commands: ["ls"] });
});

test("the printed block is a policy that holds in a turn, and a broken file is named by line", async () => {
  const permissions = { allow: ["Bash(ls:*)", "Bash(no-such-program *)"] };
  const made = project("", {
    files: {
      // As PowerShell saves it.
      "s.json": Buffer.from(
        `\ufeff${JSON.stringify({ permissions }, null, 2)}`.replaceAll("\n", "\r\n"),
        "utf16le",
      ),
      "bad.json": '{"permissions":\n{"allow": 1}}',
    },
  });
  const { stdout, stderr } = await made.cli(["check", "--import", "s.json"]);
  expect(stderr).toContain("dropped s.json:5: Bash(no-such-program *): No program");
  made.configure({ triggers: { t: { agent: "shell", ...parse(stdout) } } });
  expect(await made.sh("t", "ls -d /usr; id")).toMatchObject({
    stdout: "/usr\n",
    refusals: [{ summary: "id" }],
  });
  expect(await made.cli(["check", "--import", "bad.json"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("bad.json:2"),
  });
});
