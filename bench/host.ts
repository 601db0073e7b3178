import { spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { Agent, request } from "node:http";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { installPath } from "../src/lib/install.ts";
import { signDelivery } from "../src/sources/webhook/send.ts";

const SECRET = "made-up-bench-secret";
export const WEBHOOK = { scheme: "github", secret: { env: "SECRET" } };

export interface BenchHost {
  folder: string;
  /** Sends one webhook, and resolves when its turn has ended. */
  turn(trigger: string): Promise<{ id: string; sentAt: number }>;
  close(): Promise<void>;
}

/** The built `bulkhead serve`, with its data on the same disk as the clone, so that syncs are real. */
export async function startHost(config: object, prepare?: (folder: string) => void): Promise<BenchHost> {
  const folder = mkdtempSync(installPath(".cache", "bench-"));
  prepare?.(folder);
  writeFileSync(
    join(folder, "bulkhead.yaml"),
    JSON.stringify({ version: 1, listen: "127.0.0.1:0", console: "127.0.0.1:0", ...config }),
  );
  const bulkhead = (...args: string[]) =>
    spawn(process.execPath, [installPath("dist", "bulkhead.js"), ...args, "--json"], {
      cwd: folder,
      env: { SECRET },
      stdio: ["ignore", "pipe", "inherit"],
    });
  const host = bulkhead("serve");
  const events = new EventEmitter();
  createInterface(host.stdout).on("line", (line) => events.emit(JSON.parse(line).event, JSON.parse(line)));
  const [{ hooks }] = await once(events, "listening");
  const agent = new Agent({ keepAlive: true });
  let sent = 0;

  return {
    folder,
    async turn(trigger) {
      const body = Buffer.from(JSON.stringify({ number: ++sent, padding: "x".repeat(4000) }));
      const headers = signDelivery({
        settings: { scheme: "github" },
        secret: SECRET,
        id: `d${sent}`,
        nowMs: Date.now(),
        body,
      });
      const ended = once(events, "ended");
      const sentAt = performance.timeOrigin + performance.now();
      request(`${hooks}/hooks/${trigger}`, { method: "POST", headers, agent }, (answer) =>
        answer.resume(),
      ).end(body);
      const [{ turn, status, reason }] = await ended;
      if (status !== "succeeded") throw new Error(`The turn ${status}: ${reason}`);
      return { id: turn, sentAt };
    },
    async close() {
      agent.destroy();
      host.kill();
      await once(host, "close");
      rmSync(folder, { recursive: true });
    },
  };
}
