import { cpus, release, totalmem } from "node:os";
import { claudeTurn } from "./claude-turn.ts";
import type { Comparison } from "./measure.ts";
import { turnStart } from "./turn-start.ts";

const BENCHES: Record<string, () => Promise<Comparison[]>> = { start: turnStart, claude: claudeTurn };

const asked = process.argv.slice(2);
if (asked.some((name) => !BENCHES[name])) throw new Error(`Name any of: ${Object.keys(BENCHES).join(", ")}.`);
const user = process.getuid?.() === 0 ? "root" : "an ordinary user";
console.log(
  `${cpus().length} x ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Linux ${release()}, Node ${process.version}, as ${user}\n`,
);

for (const [name, bench] of Object.entries(BENCHES)) {
  if (asked.length > 0 && !asked.includes(name)) continue;
  for (const { work, peer, ours, theirs, target, rounds } of await bench()) {
    const ratio = ours / theirs;
    console.log(
      `${work} (median of ${rounds})\n  ${ours.toFixed(1).padStart(8)} ms  Bulkhead\n  ${theirs.toFixed(1).padStart(8)} ms  ${peer}`,
    );
    console.log(
      `  ${ratio.toFixed(2).padStart(8)} x   ${ratio <= target ? "meets" : "MISSES"} the target of at most ${target} x\n`,
    );
    if (!(ratio <= target)) process.exitCode = 1;
  }
}
