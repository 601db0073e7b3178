import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { build } from "esbuild";
import { expect, onTestFinished, test } from "vitest";
import { exportGenieFiles } from "../../../../../src/plugins/chats/omni/command/index.ts";

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const CLAUDE = here(`../../../../agents/node_modules/@anthropic-ai/claude-code-linux-${process.arch}/claude`);

/** The `omni` here only notes its arguments: what is judged is whether Claude Code starts it. */
async function tryInClaudeCode(files, commands) {
  const folder = mkdtempSync(join(tmpdir(), "bulkhead-genie-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const write = (path, text) => {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text, { mode: 0o755 });
  };
  for (const [path, text] of Object.entries(files)) write(`agent/${path}`, text);
  write("ran", "");
  write("bin/omni", '#!/bin/sh\necho "$*" >> /test/ran\necho {}\n');
  const outfile = join(folder, "driver.cjs");
  await build({ entryPoints: [here("claude-driver.ts")], bundle: true, platform: "node", outfile });
  const sandbox = [
    ...["--unshare-all", "--die-with-parent", "--clearenv", "--uid", "1000", "--gid", "1000"],
    ...["/usr", "/bin", "/lib", "/lib64"].flatMap((path) => ["--ro-bind-try", path, path]),
    ...["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--bind", folder, "/test"],
    ...["--ro-bind", CLAUDE, "/claude", "--ro-bind", process.execPath, "/node"],
  ];
  const { stdout } = await promisify(execFile)("bwrap", [
    ...sandbox,
    "/node",
    "/test/driver.cjs",
    ...commands,
  ]);
  return {
    ran: readFileSync(join(folder, "ran"), "utf8").split("\n").slice(0, -1),
    refused: JSON.parse(stdout).permission_denials.map((denial) => denial.tool_input.command),
  };
}

test("under the export, the real Claude Code runs `omni send` unasked and is refused `omni chats list`", async () => {
  const allowed = [
    "omni send --instance i --to 1001 --text 'On its way'",
    "env | grep OMNI_",
    "omni where --json | jq -r .chat",
    "[ -n 1001 ] && echo ok",
    "omni done",
  ];
  const refused = [
    "omni chats list",
    "omni turns list --agent a",
    "omni done && omni open Bruno",
    "env omni chats list",
    // No rule matches a command with a variable in it, which is why AGENTS.md asks for the ids written out.
    'omni send --to "$OMNI_CHAT" --text again',
  ];
  expect(await tryInClaudeCode(exportGenieFiles({ extras: [] }).files, [...allowed, ...refused])).toEqual({
    ran: ["send --instance i --to 1001 --text On its way", "where --json", "done"],
    refused,
  });
});

test("as lint says, a broad deny makes the real Claude Code refuse a narrow allow", async () => {
  const permissions = { allow: ["Bash(omni send *)"], deny: ["Bash(omni *)"] };
  const files = { ".claude/settings.local.json": JSON.stringify({ permissions }) };
  const command = "omni send --text hi";
  expect(await tryInClaudeCode(files, [command])).toEqual({ ran: [], refused: [command] });
});
