import { execFileSync } from "node:child_process";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { installPath } from "../src/lib/install.ts";
import { BULKHEAD, newFolder } from "./host.ts";
import { type Comparison, interleave, timed } from "./measure.ts";

export async function runCommand(): Promise<Comparison[]> {
  const folder = newFolder({
    agents: { nothing: { runtime: "command", command: ["true"] } },
    triggers: { run: { agent: "nothing" } },
  });
  const settings = {
    network: { allowedDomains: [], deniedDomains: [] },
    filesystem: { denyRead: [], allowWrite: [], denyWrite: [] },
  };
  writeFileSync(join(folder, ".srt-settings.json"), JSON.stringify(settings));
  const env = { HOME: folder, PATH: "/usr/local/bin:/usr/bin:/bin" };
  const node = (...args: string[]): Promise<number> =>
    timed(async () => execFileSync(process.execPath, args, { cwd: folder, env, stdio: "ignore" }));

  try {
    const medians = await interleave(
      30,
      () => node(BULKHEAD, "run", "run", "--", "true"),
      () => node(installPath("node_modules/.bin/srt"), "true"),
    );
    return [{ work: "`bulkhead run` of `true`, whole process", peer: "`srt true`", target: 1, ...medians }];
  } finally {
    rmSync(folder, { recursive: true });
  }
}
