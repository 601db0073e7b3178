// `npm test [FILTER...]`: sets up what the tests need, then runs them with no network but a loopback.
import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { handOver, offline, root, say, setUp, stop, succeeds, which } from "./setup.js";

/** Real programs that some tests run. Those tests are named `*.NAME.test.ts`. One with an installer is unpacked under .cache/. */
const SERVICES = [
  { name: "gitea", program: "gitea", variable: "TEST_GITEA", installer: "micromamba", path: "bin/gitea" },
  {
    name: "nats",
    program: "nats-server",
    variable: "TEST_NATS",
    installer: "apt-get",
    path: "usr/sbin/nats-server",
  },
  { name: "chromium", program: "chromium", variable: "TEST_CHROMIUM" },
];

const INSTALLERS = {
  micromamba: (name, prefix) =>
    succeeds([
      "micromamba",
      "create",
      "--yes",
      "--quiet",
      "--prefix",
      prefix,
      "--override-channels",
      "-c",
      "conda-forge",
      name,
    ]),
  // Unpacked and not installed: that needs no root, and starts no system service.
  "apt-get": (name, prefix) => {
    mkdirSync(prefix, { recursive: true });
    const unpack = () =>
      succeeds(["sh", "-c", 'apt-get download -qq "$0" && dpkg -x ./*.deb .', name], { cwd: prefix });
    return unpack() || (process.getuid() === 0 && succeeds(["apt-get", "update", "-qq"]) && unpack());
  },
};

function findService({ program, installer, path }) {
  if (!installer) return which(program) ?? which(`${program}-browser`);
  const prefix = join(root, ".cache", program);
  const installed = join(prefix, path);
  const found = which(program) ?? (existsSync(installed) ? installed : undefined);
  if (found || !which(installer)) return found;
  say(`Fetching ${program} with ${installer}`);
  return INSTALLERS[installer](program, prefix) ? installed : undefined;
}

// A browser is too large to ask an ordinary user's sudo for, so only root gets it installed.
const browser = process.getuid() === 0 && !which("chromium-browser") ? ["chromium"] : [];
await setUp({ programs: ["git", "curl", "jq", "openssl", "rg", ...browser], withDev: true });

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
