// `npm test [FILTER...]`: sets up what the tests need, then runs them with no network but a loopback.
import { findService, SERVICES } from "./services.js";
import { handOver, offline, root, say, setUp, stop } from "./setup.js";

// A browser is too large to ask an ordinary user's sudo for, so only root gets it installed.
const browser = process.getuid() === 0 ? ["chromium"] : [];
await setUp({ programs: ["git", "curl", "jq", "openssl", "rg", ...browser], withAgents: true });

const env = { ...process.env };
const leftOut = [];
for (const service of SERVICES) {
  const path = findService(service);
  if (path) env[service.variable] = path;
  else leftOut.push(service);
}
const advice = leftOut
  .map(
    ({ name, program, installer }) =>
      `The tests named *.${name}.test.ts need ${program}: put it${installer ? ` or ${installer}` : ""} on PATH.`,
  )
  .join("\n");
if (leftOut.length > 0 && process.env.CI) stop(advice);

const excludes = leftOut.flatMap(({ name }) => ["--exclude", `**/*.${name}.test.ts`]);
const vitest = [
  process.execPath,
  "node_modules/vitest/vitest.mjs",
  "run",
  ...excludes,
  ...process.argv.slice(2),
];
await handOver(offline(vitest), { cwd: root, env });
if (leftOut.length > 0) say(`Some tests were left out. ${advice}`);
