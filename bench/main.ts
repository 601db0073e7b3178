import { writeFileSync } from "node:fs";
import { cpus, release, totalmem } from "node:os";
import { installPath } from "../src/lib/install.ts";
import { brokeredDownload, brokeredRequest } from "./broker.ts";
import { chart } from "./chart.ts";
import { checkout } from "./checkout.ts";
import { claudeTurn } from "./claude-turn.ts";
import { execs } from "./execs.ts";
import { history, timeline } from "./history.ts";
import { loopDelays } from "./host.ts";
import { imageStart } from "./image.ts";
import { intake } from "./intake.ts";
import { type Comparison, judge, round } from "./measure.ts";
import { memory } from "./memory.ts";
import { warmInstall } from "./packages.ts";
import { projectBuild } from "./project.ts";
import { push } from "./push.ts";
import { runCommand } from "./run-command.ts";
import { scaleOut } from "./scale-out.ts";
import { shares } from "./shares.ts";
import { stalls } from "./stalls.ts";
import { turnStart } from "./turn-start.ts";

const BENCHES: Record<string, () => Promise<Comparison[]>> = {
  start: turnStart,
  image: imageStart,
  run: runCommand,
  intake,
  execs,
  project: projectBuild,
  request: brokeredRequest,
  download: brokeredDownload,
  packages: warmInstall,
  push,
  checkout,
  claude: claudeTurn,
  shares,
  memory,
  timeline,
  history,
  hosts: scaleOut,
  stalls,
};

const asked = process.argv.slice(2);
if (asked.some((name) => !BENCHES[name])) throw new Error(`Name any of: ${Object.keys(BENCHES).join(", ")}.`);
const user = process.getuid?.() === 0 ? "root" : "an ordinary user";
console.log(
  `${cpus().length} x ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Linux ${release()}, Node ${process.version}, as ${user}\n`,
);

console.log(
  "| Work | Bulkhead | Beside | Result | Target | Longest delay |\n| --- | --- | --- | --- | --- | --- |",
);
const lines: Comparison[] = [];
for (const [name, bench] of Object.entries(BENCHES)) {
  if (asked.length > 0 && !asked.includes(name)) continue;
  const measured = await bench();
  const delay = loopDelays.length > 0 ? `${round(Math.max(...loopDelays.splice(0)))} ms` : "";
  for (const line of measured) {
    const { work, peer, ours, theirs, unit = "ms" } = line;
    const { holds, result, goal } = judge(line);
    const beside = peer && `${peer}: ${round(theirs)} ${unit}`;
    console.log(
      `| ${work} | ${round(ours)} ${unit} | ${beside} | ${result} | ${goal}${holds ? "" : ": MISSED"} | ${delay} |`,
    );
    if (!holds) process.exitCode = 1;
    if (line.target !== undefined) lines.push(line);
  }
}
writeFileSync(installPath(".cache", "performance.svg"), chart(lines));
