import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import { INSTRUCTIONS_FILE } from "../src/core/sandbox/layout.ts";
import { installPath } from "../src/lib/install.ts";
import { claude } from "../src/plugins/runtimes/claude/runtime.ts";
import { shellSteps, startScriptedModel } from "../test/support/scripted-model.ts";
import { startHost, WEBHOOK } from "./host.ts";
import { type Comparison, interleave, timed } from "./measure.ts";

const BINARY = installPath(`test/agents/node_modules/@anthropic-ai/claude-code-linux-${process.arch}/claude`);

/** One shell command and a reply. Bare, Claude Code gets the very flags and variables that Bulkhead gives it. */
export async function claudeTurn(): Promise<Comparison[]> {
  const model = await startScriptedModel(shellSteps(["echo hello"]));
  const host = await startHost({
    agents: {
      claude: { runtime: "claude", binary: BINARY, model: { url: model.url, key: { env: "SECRET" } } },
    },
    triggers: {
      claude: { agent: "claude", webhook: WEBHOOK, prompt: "Say hello.", allow: { tools: ["Bash"] } },
    },
  });

  async function bare(): Promise<number> {
    const home = mkdtempSync(join(host.folder, "home-"));
    const agent = { model: { url: model.url } } as never;
    const launch = claude.launch({
      agent,
      tools: ["Bash"],
      prompt: "Say hello.",
      instructions: "",
      decoy: "made-up-key",
      mcpServers: {},
    });
    const args = launch.argv
      .slice(1)
      .map((arg) => (arg === INSTRUCTIONS_FILE ? join(host.folder, "bulkhead.yaml") : arg));
    // IS_SANDBOX lets it run as root. The ceiling keeps it from finding this repository above its folder.
    const env = {
      ...launch.env,
      HOME: home,
      TMPDIR: home,
      PATH: "/usr/bin:/bin",
      SHELL: "/bin/bash",
      IS_SANDBOX: "1",
      GIT_CEILING_DIRECTORIES: host.folder,
    };
    return timed(async () => {
      const child = spawn(BINARY, args, { cwd: home, env, stdio: ["pipe", "pipe", "inherit"] });
      child.stdout.on("data", launch.read);
      child.stdin.end(launch.stdin);
      const { reply, failure } = launch.finish((await once(child, "close"))[0]);
      if (reply !== "Done.") throw new Error(`Bare Claude Code failed: ${failure}`);
    });
  }

  try {
    const medians = await interleave(20, () => timed(() => host.turn("claude")), bare);
    return [
      {
        work: "Scripted Claude Code turn, webhook to stored result",
        peer: "the same turn, bare",
        target: 1.15,
        ...medians,
      },
    ];
  } finally {
    await Promise.all([host.close(), model.close()]);
  }
}
