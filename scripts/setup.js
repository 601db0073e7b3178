// What `npm start`, `npm test`, `npm pack` and `npm run bench` share: bringing a fresh clone to a working state.
// It uses nothing but Node, since it runs before any package is installed.
import { spawn, spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline/promises";
import { fileURLToPath } from "node:url";
import { INLINED } from "./inline.js";

export const root = fileURLToPath(new URL("..", import.meta.url));

const INSTALLERS = {
  "apt-get": (packages) => [
    ["apt-get", "update", "-qq"],
    ["apt-get", "install", "-y", "-qq", "--no-install-recommends", ...packages],
  ],
  dnf: (packages) => [["dnf", "install", "-y", ...packages]],
  pacman: (packages) => [["pacman", "-S", "--needed", "--noconfirm", ...packages]],
};
const COMPILER = {
  "apt-get": ["build-essential"],
  dnf: ["gcc", "gcc-c++", "make", "glibc-static"],
  pacman: ["base-devel"],
};
const PACKAGES = {
  bwrap: "bubblewrap",
  rg: "ripgrep",
  // The console's layout tests run with these fonts.
  chromium: { "apt-get": ["chromium", "fonts-liberation"], dnf: ["chromium"], pacman: ["chromium"] },
  cc: COMPILER,
  "c++": COMPILER,
  make: COMPILER,
  // Only CI asks for these, and it runs on Debian or Ubuntu.
  "aarch64-linux-gnu-gcc": ["gcc-aarch64-linux-gnu", "libc6-dev-arm64-cross"],
  "systemd-analyze": "systemd",
};

export function say(text) {
  console.error(`> ${text}`);
}

export function stop(text) {
  console.error(`bulkhead: ${text}`);
  process.exit(1);
}

export function which(name, folders = (process.env.PATH ?? "").split(delimiter)) {
  return folders
    .filter(Boolean)
    .map((folder) => join(folder, name))
    .find(existsSync);
}

export function succeeds([program, ...args], options = {}) {
  return spawnSync(program, args, { cwd: root, stdio: ["inherit", 2, 2], ...options }).status === 0;
}

/** Runs a program in this one's place: signals go to it, and its exit code becomes ours. */
export function handOver([program, ...args], options = {}) {
  const child = spawn(program, args, { stdio: "inherit", ...options });
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => child.kill(signal));
  return new Promise((resolve) => child.on("exit", (code) => resolve((process.exitCode = code ?? 1))));
}

/** Turns see only the system folders, so a copy elsewhere on PATH does not do for these. */
function isMissing(name) {
  const inTurns = ["curl", "git", "jq", "python3", "rg"].includes(name);
  return !which(name, inTurns ? ["/usr/local/bin", "/usr/bin", "/bin"] : undefined);
}

export async function ensurePrograms(names) {
  if (process.platform !== "linux")
    stop("Bulkhead needs Linux. On macOS or Windows, use a Linux VM or WSL 2.");
  const missing = names.filter(isMissing);
  if (missing.length === 0) return;
  const installer = Object.keys(INSTALLERS).find((name) => which(name));
  if (!installer)
    stop(`These programs are missing: ${missing.join(", ")}. Install them, then run this again.`);

  const packages = [
    ...new Set(missing.flatMap((name) => PACKAGES[name]?.[installer] ?? PACKAGES[name] ?? name)),
  ];
  const sudo = process.getuid() === 0 ? [] : ["sudo"];
  const commands = INSTALLERS[installer](packages).map((command) => [...sudo, ...command]);
  const line = commands.map((command) => command.join(" ")).join(" && ");
  const byHand = `${missing.join(", ")} must be installed first. Run this, then try again:\n  ${line}`;
  if (
    sudo.length > 0 &&
    !(which("sudo") && (await confirm(`Missing: ${missing.join(", ")}. Run \`${line}\`?`)))
  )
    stop(byHand);
  say(`Installing ${packages.join(", ")}`);
  const env = { ...process.env, DEBIAN_FRONTEND: "noninteractive" };
  if (!commands.every((command) => succeeds(command, { env }))) stop(byHand);
}

async function confirm(question) {
  if (!process.stdin.isTTY) return false;
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await terminal.question(`${question} [y/N] `);
  terminal.close();
  return /^y(es)?$/i.test(answer.trim());
}

const readJson = (name) => JSON.parse(readFileSync(join(root, name), "utf8"));

/** The few development packages without which nothing can be built. */
export function buildPackages({ withTypes }) {
  const forTypes = (name) => name === "typescript" || name.startsWith("@types/");
  return Object.keys(readJson("package.json").devDependencies).filter(
    (name) => ["esbuild", "preact", ...INLINED].includes(name) || (withTypes && forTypes(name)),
  );
}

function npm(...args) {
  // Under `npm install -g .` or `npm pack --dry-run`, this npm would inherit those flags.
  const here = ["--global=false", "--dry-run=false", "--prefix", root, "--loglevel=error"];
  const env = { JOBS: "max", ...localHeaders(), ...process.env };
  if (!succeeds(["npm", ...args, ...here], { env }))
    stop("npm could not install the packages. Its reason is above.");
}

/**
 * Installs the locked dependencies, and of the development packages only those named, unless the rest
 * are wanted or already there. Naming packages also keeps npm from running our `prepare`.
 *
 * Not `npm ci`: it would compile SQLite anew each time, and it rejects a lockfile that leaves out
 * the optional builds of a test tool for other systems.
 */
export function install(names, flags = [], withDev = false) {
  const { packages } = readJson("package-lock.json");
  const locked = names.map((name) => `${name}@${packages[`node_modules/${name}`].version}`);
  const dev = withDev || existsSync(join(root, "node_modules", "vitest"));
  const kinds = dev ? ["--include=dev"] : ["--omit=dev", "--save-prod"];
  npm("install", ...locked, ...kinds, "--no-save", "--no-audit", "--no-fund", ...flags);
  return dev;
}

/** `withDev` adds the test tools and the agent CLIs, which are over a gigabyte. */
export function ensurePackages({ withDev }) {
  const stampFile = join(root, "node_modules", ".bulkhead-installed");
  const lock = createHash("sha256")
    .update(readFileSync(join(root, "package-lock.json")))
    .digest("hex");
  const [stampedLock, abi, kind] = existsSync(stampFile) ? readFileSync(stampFile, "utf8").split(" ") : [];
  if (stampedLock === lock && abi === process.versions.modules && (kind === "dev" || !withDev)) return;

  say("Installing packages. The first time, compiling SQLite can take a minute or two.");
  const dev = install(buildPackages({ withTypes: false }), [], withDev);
  // It may be there from another version of Node, or from `npm pack`, which does not compile it.
  const opens = [process.execPath, "-e", 'require("better-sqlite3")(":memory:")'];
  if (!succeeds(opens, { stdio: "ignore" })) npm("rebuild", "better-sqlite3");
  writeFileSync(stampFile, `${lock} ${process.versions.modules} ${dev ? "dev" : "run"}`);
}

/** Node's own headers, where they are installed, spare SQLite's build a download. */
function localHeaders() {
  const prefix = join(process.execPath, "../..");
  return existsSync(join(prefix, "include/node/node.h")) ? { npm_config_nodedir: prefix } : {};
}

export function build(...flags) {
  if (!succeeds([process.execPath, "scripts/build.js", ...flags]))
    stop("The build failed. Its reason is above.");
}

/** What any use of Bulkhead from a clone needs. SQLite's build needs Python where no binary can be fetched. */
export async function setUp({ programs = [], withDev = false } = {}) {
  const [major, minor] = process.versions.node.split(".").map(Number);
  if (major < 20 || (major === 20 && minor < 19))
    stop(`Bulkhead needs Node 20.19 or later, and this is ${process.version}.`);
  await ensurePrograms(["bwrap", "cc", "c++", "make", "python3", ...programs]);
  ensurePackages({ withDev });
  build();
}

/** A network namespace with only a loopback, so that nothing under test can dial out. */
export function offline(command) {
  return [which("bwrap"), "--dev-bind", "/", "/", "--unshare-net", "--die-with-parent", "--", ...command];
}
