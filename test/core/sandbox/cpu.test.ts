// Two turns spin on one core. Only the ratio of their CPU times is judged, which no other load changes.
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { project } from "../../support/project.ts";

const CORE = /Cpus_allowed_list:\s*(\d+)/.exec(readFileSync("/proc/self/status", "utf8"))![1];

/** Each process prints the CPU time that it got between two moments. */
const spin = (processes: number, prepare: string, from: number) => `python3 - <<'END'
import os, time
for n in range(${processes}):
  if os.fork(): continue
  ${prepare}; os.sched_setaffinity(0, [${CORE}])
  while time.time() < ${from}: pass
  before = time.process_time()
  while time.time() < ${from + 2}: pass
  os.write(1, b'%f\\n' % (time.process_time() - before)); os._exit(0)
for n in range(${processes}): os.wait()
END`;

test.for([
  [true, "pass"],
  [true, "os.setsid()"],
  [false, "pass"],
  [false, "os.setsid()"],
] as const)("with cgroups %s, 12 processes that %s get about the CPU of one", async ([cgroups, prepare]) => {
  const made = project({
    sandbox: { cgroups },
    triggers: { t: { agent: "shell", allow: { commands: ["**"] } } },
  });
  await made.host();
  const from = Date.now() / 1000 + 5;
  const seconds = async (script: string) =>
    (await made.sh("t", script)).stdout.split("\n").reduce((sum, line) => sum + Number(line), 0);
  const [many, one] = await Promise.all([seconds(spin(12, prepare, from)), seconds(spin(1, "pass", from))]);
  expect(many / one).toBeLessThan(3);
  expect(many / one).toBeGreaterThan(1 / 3);
});
