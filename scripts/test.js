// `npm test [FILTER...]`: sets up what the tests need, then runs them with no network but a loopback.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { handOver, offline, root, say, setUp, stop, succeeds, which } from "./setup.js";

/** Real servers that some tests run. Those tests are named `*.SERVICE.test.ts`. */
const SERVICES = [{ name: "gitea", program: "gitea", variable: "TEST_GITEA" }];

function findService({ program }) {
  const prefix = join(root, ".cache", program);
  const installed = join(prefix, "bin", program);
  const found = which(program) ?? (existsSync(installed) ? installed : undefined);
  if (found || !which("micromamba")) return found;
  say(`Installing ${program} from conda-forge`);
  const create = [
    "micromamba",
    "create",
    "--yes",
    "--quiet",
    "--prefix",
    prefix,
    "--override-channels",
    "-c",
    "conda-forge",
    program,
  ];
  return succeeds(create) ? installed : undefined;
}

await setUp({ programs: ["git", "curl", "jq", "openssl", "rg"], withDev: true });

const env = { ...process.env };
const leftOut = [];
for (const service of SERVICES) {
  const path = findService(service);
  if (path) env[service.variable] = path;
  else leftOut.push(service);
}
const advice = leftOut
  .map(
    ({ name, program }) => `The tests named *.${name}.test.ts need ${program}: put it or micromamba on PATH.`,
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
