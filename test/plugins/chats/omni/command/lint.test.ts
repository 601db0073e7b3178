import { expect, test } from "vitest";
import {
  exportGenieFiles,
  lintClaudeSettings,
  OMNI_EXTRAS,
} from "../../../../../src/plugins/chats/omni/command/index.ts";

// The first allow rule is on line 4.
const lint = (permissions) => lintClaudeSettings(JSON.stringify({ permissions }, null, 2));
const bash = (...patterns) => patterns.map((pattern) => `Bash(${pattern})`);

test.each([
  [
    "an exact rule beside its wildcard",
    { allow: bash("omni where --json", "omni where --json*") },
    ["4 redundant", "4 never-worked"],
  ],
  ["the later of two spellings", { allow: bash("omni send:*", "omni send *") }, ["5 redundant"]],
  ["a bare command beside its wildcard", { allow: bash("omni done *", "omni done") }, ["5 redundant"]],
  ["turns list --agent", { allow: bash("omni send *", "omni turns list --agent *") }, ["5 leak"]],
  [
    "a broad deny over narrow allows",
    { allow: bash("omni send *", "omni done *"), deny: bash("omni *") },
    ["8 shadowed"],
  ],
  ["a broad ask", { allow: bash("omni send *"), ask: ["Bash"] }, ["7 shadowed"]],
  ["env without its pipeline", { allow: bash("env") }, ["4 missing"]],
  ["env as a launcher", { allow: bash("env *", "grep *", "echo *", "[ *") }, ["4 leak"]],
  ["a whole group", { allow: bash("omni chats *") }, ["4 leak"]],
  ["a wildcard before the command", { allow: bash("omni * --json") }, ["4 leak"]],
  ["a wildcard that only ends in --help", { allow: bash("omni * --help") }, ["4 leak"]],
  ["all of Bash", { allow: ["Bash"] }, ["4 leak"]],
  ["a shared-state verb", { allow: bash("omni open *") }, ["4 leak"]],
  ["bypass mode", { defaultMode: "bypassPermissions" }, ["3 leak"]],
  ["done --text", { allow: bash("omni done --text *") }, ["4 never-worked"]],
  ["jq .chat.id", { allow: bash("jq -r .chat.id") }, ["4 never-worked"]],
  ["a rule that is no string", { allow: ["Read", 7] }, ["5 unreadable"]],
  [
    "nothing in a narrow deny",
    { allow: bash("omni send *"), deny: bash("omni send * --tts *", "omni chats list *") },
    [],
  ],
  [
    "nothing in a group whose leak is denied",
    {
      allow: bash("omni turns *"),
      deny: bash("omni turns list *", "omni turns stats *", "omni turns close*"),
    },
    [],
  ],
  ["nothing in other tools' rules", { allow: ["Read(./**)", "Bash(git status)", "Bash(omni --help)"] }, []],
])("lint finds %s", (_, permissions, want) => {
  expect(lint(permissions).map(({ line, kind }) => `${line} ${kind}`)).toEqual(want);
});

test("a finding names the cause and the fix", () => {
  expect(lint({ allow: bash("env", "grep *") })[0].fix).toBe('Add "Bash(echo *)", "Bash([ *)".');
  expect(lint({ allow: bash("omni send *"), deny: bash("omni *") })[0].cause).toContain(
    '"Bash(omni send *)" (line 4)',
  );
});

test("broken JSON is reported at its line", () => {
  expect(lintClaudeSettings('{\n"a": 1,\n}')).toMatchObject([{ line: 2, kind: "unreadable" }]);
  expect(lintClaudeSettings('{\n"a": 1\n"b": 2\n}')).toMatchObject([{ line: 3, kind: "unreadable" }]);
});

test.each([[[]], [OMNI_EXTRAS]])(
  "the export for %j passes lint, and allows each command it teaches",
  (extras) => {
    const { files } = exportGenieFiles({ extras });
    const settings = files[".claude/settings.local.json"];
    expect(lintClaudeSettings(settings)).toEqual([]);
    const { allow, ...rest } = JSON.parse(settings).permissions;
    expect(rest).toEqual({ defaultMode: "default" });
    const taught = [...files["AGENTS.md"].matchAll(/^- `(omni [a-z ]+?)(?: [<[].*)?`/gm)].map(
      (m) => `Bash(${m[1]} *)`,
    );
    expect(allow.filter((rule) => rule.includes("omni"))).toEqual(taught);
    expect(allow.includes("Bash(omni speak *)")).toBe(extras.length > 0);
  },
);
