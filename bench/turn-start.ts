import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { SandboxManager } from "@anthropic-ai/sandbox-runtime";
import { type BenchHost, startHost, WEBHOOK } from "./host.ts";
import { type Comparison, interleave } from "./measure.ts";

/** The agent is `date`, so its reply is the moment at which it ran. */
export const CLOCK = {
  agents: { clock: { runtime: "command", command: ["date", "+%s%N"] } },
  triggers: { start: { agent: "clock", webhook: WEBHOOK, prompt: "Go." } },
};

export async function timeToStart(host: BenchHost): Promise<number> {
  const { id, sentAt } = await host.turn("start");
  return Number(await host.replyOf(id)) / 1e6 - sentAt;
}

export async function turnStart(): Promise<Comparison[]> {
  const host = await startHost(CLOCK);

  // With a real home, or with a socket for stdin, the peer's shell would read .bashrc and look far slower.
  const home = join(host.folder, "home");
  mkdirSync(home);
  const [folder, env] = [process.cwd(), { HOME: home, PATH: "/usr/local/bin:/usr/bin:/bin" }];
  const { HOME, PATH } = process.env;
  Object.assign(process.env, env);
  process.chdir(home);
  await SandboxManager.initialize({
    network: { allowedDomains: [], deniedDomains: [] },
    filesystem: { denyRead: [], allowWrite: [], denyWrite: [] },
  });

  try {
    const medians = await interleave(
      100,
      () => timeToStart(host),
      async () => {
        const askedAt = performance.timeOrigin + performance.now();
        const line = await SandboxManager.wrapWithSandbox("date +%s%N");
        const child = spawn(line, { shell: true, env, stdio: ["ignore", "pipe", "ignore"] });
        const [printed, [code]] = await Promise.all([text(child.stdout), once(child, "exit")]);
        if (code !== 0) throw new Error(`sandbox-runtime exited with ${code}.`);
        return Number(printed) / 1e6 - askedAt;
      },
    );
    return [
      {
        work: "Webhook sent to the agent's first instruction",
        peer: "sandbox-runtime, as a library, to the same instruction",
        target: 0.25,
        ...medians,
      },
    ];
  } finally {
    await SandboxManager.reset();
    process.chdir(folder);
    Object.assign(process.env, { HOME, PATH });
    await host.close();
  }
}
