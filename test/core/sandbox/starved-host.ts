// A host that runs out of descriptors, in a process of its own. Prints what came of each step.
import { closeSync, openSync, readdirSync } from "node:fs";
import { DEFAULT_SANDBOX_UID } from "../../../src/config/schema/file.ts";
import { Launcher } from "../../../src/core/sandbox/launcher.ts";
import { BASE_ENV } from "../../../src/core/sandbox/layout.ts";
import { Sandbox } from "../../../src/core/sandbox/sandbox.ts";
import { ownIdentity } from "../../../src/lib/process-identity.ts";
import { callExo } from "../../../src/plugins/runtimes/exo/call.ts";

const launcher = new Launcher({ uid: DEFAULT_SANDBOX_UID, cgroups: true, hidden: [] });
const signal = new AbortController().signal;
const limits = { memory: 64e6, processes: 16, disk: 1e6, output: 1e5 };
const start = () =>
  Sandbox.start(launcher, {
    mounts: [],
    files: {},
    links: {},
    listeners: [],
    limits,
    anyProgram: true,
    signal,
  });

async function run(sandbox: Sandbox, script: string) {
  const hooks = { onExec: async () => undefined, onRace() {}, onOutput() {} };
  const step = sandbox.run({
    file: "/bin/sh",
    argv: ["sh", "-c", script],
    env: BASE_ENV,
    folder: "/",
    ...hooks,
  });
  return step.exit.catch((error) => error.code).finally(() => sandbox.close());
}

async function starved<T>(spare: number, work: () => Promise<T>) {
  const held: number[] = [];
  try {
    for (;;) held.push(openSync("/dev/null", "r"));
  } catch {
    held.splice(0, spare).forEach((fd) => closeSync(fd));
  }
  return work().finally(() => held.forEach((fd) => closeSync(fd)));
}

const [quiet, hog] = [await start(), await start()];
const exo = { path: "/bin/true", exo: { root: "/", workdir: "/", env: {}, agent: "a" } };
const exoOptions = { view: { bubblewrapArguments: () => [] }, maxBytes: 1, signal };
const failedStart = () => start().catch((error) => error.message);
const seen = {
  running: await starved(0, () => run(quiet, "sleep 0.5")),
  hog: await starved(0, () => run(hog, `perl -e '$x = "x" x 200e6; sleep 30'; sleep 30`)),
  starts: [await starved(0, failedStart), await starved(3, failedStart)],
  sweep: await starved(0, async () => (launcher.sweep(), "done")),
  exo: await starved(0, () => callExo(exo as never, { kind: "agent show" }, exoOptions as never)),
  afterwards: await run(await start(), "exit 7"),
  cgroups: launcher.cgroups
    ? readdirSync(launcher.cgroups.memory).filter((name) => name.includes(ownIdentity()))
    : [],
};
console.log(JSON.stringify(seen));
