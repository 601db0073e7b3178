import { execFileSync } from "node:child_process";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { installPath } from "../src/lib/install.ts";
import { findExecutable, searchFolders } from "../src/lib/paths.ts";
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
  const project = join(folder, "project");
  mkdirSync(project);
  execFileSync("git", ["init", "-q", project], { env });
  const whole = (cwd: string, program: string, ...args: string[]): Promise<number> =>
    timed(async () => execFileSync(program, args, { cwd, env, stdio: "ignore" }));
  const node = (cwd: string, ...args: string[]): Promise<number> => whole(cwd, process.execPath, ...args);
  const beside = async (cwd: string, command: string, ...args: string[]): Promise<Comparison> => ({
    work: `\`bulkhead ${command}\` of \`true\`, whole process`,
    peer: "`srt true`",
    target: 0.6,
    ...(await interleave(
      30,
      () => node(cwd, BULKHEAD, command, ...args, "--", "true"),
      () => node(cwd, installPath("node_modules/.bin/srt"), "true"),
    )),
  });

  const besideNono = async (nono: string): Promise<Comparison> => ({
    work: "`bulkhead wrap` of `true`, beside nono",
    peer: "`nono run`, in this folder with no network",
    ...(await interleave(
      30,
      () => node(project, BULKHEAD, "wrap", "--", "true"),
      () => whole(project, nono, "run", "--allow-cwd", "--block-net", "--", "true"),
    )),
  });

  try {
    const lines = [await beside(folder, "run", "run"), await beside(project, "wrap")];
    const nono = findExecutable("nono", searchFolders(process.env.PATH));
    return nono ? [...lines, await besideNono(nono)] : lines;
  } finally {
    rmSync(folder, { recursive: true });
  }
}
