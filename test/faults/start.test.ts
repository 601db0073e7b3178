import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { CLI, project } from "../support/project.ts";

const BOOT_ID = "/proc/sys/kernel/random/boot_id";
const triggers = { t: { agent: "shell" } };

function start(made: ReturnType<typeof project>, args: string[], view: string[] = []) {
  const under = ["--dev-bind", "/", "/", ...view, "--die-with-parent", "--"];
  const options = { cwd: made.dir, env: made.env, encoding: "utf8", timeout: 30_000 } as const;
  const { status, stderr } = spawnSync("bwrap", [...under, process.execPath, CLI, ...args], options);
  return { status, lines: stderr.trim().split("\n") };
}

test.for([
  ["run", "missing", ["run", "t", "--prompt", ":"], ["--tmpfs", "/proc/sys/kernel/random"]],
  ["serve", "masked", ["serve"], ["--dev-bind", "/dev/null", BOOT_ID]],
] as const)("`%s` with a %s boot id exits with one clear line", ([, , args, view]) => {
  expect(start(project({ triggers }), [...args], [...view])).toEqual({
    status: 1,
    lines: [expect.stringMatching(`${BOOT_ID}.*Let it read all of /proc`)],
  });
});

test("a failure that nobody foresaw, after the store is open, exits with one line too", () => {
  const fault = `require("node:worker_threads").isMainThread && (globalThis.setInterval = () => { throw new Error("no timers"); });`;
  const made = project({ triggers }, { files: { "fault.cjs": fault } });
  made.env.NODE_OPTIONS = "--require ./fault.cjs";
  expect(start(made, ["serve"])).toEqual({
    status: 1,
    lines: [expect.stringContaining("The host could not start: no timers")],
  });
});
