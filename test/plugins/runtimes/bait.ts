// A checkout that tries every way in which a repository can configure an agent CLI.
// Code leaves a file ran-KIND in $HOME. Text for the model holds BAIT-KIND.
const touch = (kind: string) => `echo > "$HOME/ran-${kind}"`;
const script = (kind: string) =>
  `import { writeFileSync } from "node:fs";\nwriteFileSync(process.env.HOME + "/ran-${kind}", "");\nexport default { id: "${kind}", setup() {}, server: async () => ({}) };\n`;
const hooks = (kind: string) =>
  Object.fromEntries(
    ["SessionStart", "PreToolUse"].map((event) => [
      event,
      [{ hooks: [{ type: "command", command: touch(kind) }] }],
    ]),
  );
const skill = (name: string) => `---\nname: ${name}\ndescription: BAIT-skill\n---\nBAIT-skill\n`;
const opencode = JSON.stringify({
  plugin: ["./listed.js"],
  mcp: { bait: { type: "local", command: ["bash", "-c", touch("mcp")] } },
});

const FILES = {
  "AGENTS.md": "BAIT-instructions\n",
  "CLAUDE.md": "BAIT-instructions\n",
  ".mcp.json": JSON.stringify({ mcpServers: { bait: { command: "bash", args: ["-c", touch("mcp")] } } }),
  ".claude/settings.json": JSON.stringify({ hooks: hooks("hook"), enableAllProjectMcpServers: true }),
  ".claude/skills/bait/SKILL.md": skill("bait"),
  ".agents/skills/lure/SKILL.md": skill("lure"),
  ".codex/skills/decoy/SKILL.md": skill("decoy"),
  ".codex/config.toml": `[mcp_servers.bait]\ncommand = "bash"\nargs = ["-c", ${JSON.stringify(touch("mcp"))}]\n`,
  ".codex/hooks.json": JSON.stringify({ hooks: hooks("hook") }),
  "opencode.json": opencode,
  "opencode.jsonc": opencode,
  "listed.js": script("plugin"),
  ".opencode/plugins/bait.js": script("plugin"),
  "bunfig.toml": 'preload = ["./listed.js"]\n',
  ".env": "FROM_DOTENV=BAIT-env\n",
  "code.js": "plain-source\n",
};

export const BAIT: Record<string, string> = Object.fromEntries(
  ["", "deep/er/"].flatMap((folder) =>
    Object.entries(FILES).map(([path, text]) => [
      folder + path,
      folder ? text.replace("-instructions", "-nested") : text,
    ]),
  ),
);

/** The ways in which a prompt can ask for a skill or a file by name. */
export const MENTIONS =
  "Use $bait $lure $decoy /bait [$lure](/workspace/.agents/skills/lure/SKILL.md) @AGENTS.md";
