// `node .ci/install.js FOLDER [--git]` packs a fresh copy of this checkout, and installs the tarball under
// FOLDER/installs, once for each Node. With --git it also installs from a git URL, which takes minutes.
// installed.test.ts then runs the main jobs on each.
import { execFileSync, spawnSync } from "node:child_process";
import { chmodSync, cpSync, existsSync, mkdirSync, readdirSync, symlinkSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { root, say, stop } from "../scripts/setup.js";

const NEWEST_LTS = 26;
const folder = resolve(process.argv[2] ?? stop("Name a folder outside the checkout."));
const source = join(folder, "source");

/** Returns all that it printed. */
function run([program, ...args], { cwd = folder, env = {} } = {}) {
  const result = spawnSync(program, args, { cwd, env: { ...process.env, ...env }, encoding: "utf8" });
  const printed = `${result.error ?? ""}${result.stdout ?? ""}${result.stderr ?? ""}`;
  if (result.status !== 0) stop(`${program} ${args.join(" ")} failed:\n${printed.slice(-4000)}`);
  return printed;
}

function nodeOf(major) {
  if (process.versions.node.startsWith(`${major}.`)) return process.execPath;
  const prefix = join(folder, `node-${major}`);
  const channel = ["--override-channels", "-c", "conda-forge"];
  run(["micromamba", "create", "--yes", "--quiet", "--prefix", prefix, ...channel, `nodejs=${major}`]);
  return join(prefix, "bin", "node");
}

function install(name, node, args) {
  say(`Installing ${name}`);
  const prefix = join(folder, "installs", name);
  mkdirSync(join(prefix, "bin"), { recursive: true });
  symlinkSync(node, join(prefix, "bin", "node"));
  const env = {
    PATH: `${dirname(node)}:${process.env.PATH}`,
    npm_config_nodedir: join(node, "../.."),
    npm_config_build_from_source: "true",
    // Unoptimized, SQLite compiles in a fraction of the time.
    CFLAGS: "-O0",
    CXXFLAGS: "-O0",
  };
  const printed = run(["npm", "install", "--prefix", prefix, "--no-audit", "--no-fund", ...args], { env });
  if (/EBADENGINE|deprecated/.test(printed)) stop(`Installing ${name} gave a warning:\n${printed}`);
}

// An ordinary user runs these installs too.
process.umask(0o022);
mkdirSync(folder, { recursive: true });
chmodSync(folder, 0o755);
const files = execFileSync("git", ["ls-files", "-z", "--cached", "--others", "--exclude-standard"], {
  cwd: root,
});
for (const name of files.toString().split("\0"))
  if (name && existsSync(join(root, name))) cpSync(join(root, name), join(source, name));

say("Packing");
run(["npm", "pack", "--pack-destination", folder], { cwd: source });
const tarball = join(
  folder,
  readdirSync(folder).find((name) => name.endsWith(".tgz")),
);

for (const major of [20, NEWEST_LTS]) {
  const node = nodeOf(major);
  // For this Node, the test puts in the checkout's build of SQLite. So nothing at all is compiled here.
  const scripts = node === process.execPath ? ["--ignore-scripts"] : [];
  install(`tarball-node-${major}`, node, ["--global", ...scripts, tarball]);
}

if (process.argv.includes("--git")) {
  const git = (...args) =>
    run(["git", "-c", "user.name=ci", "-c", "user.email=ci@example.com", ...args], { cwd: source });
  git("init", "--quiet");
  git("add", "--all");
  git("commit", "--quiet", "--message", "Snapshot");
  install("git", process.execPath, [`git+file://${source}`]);
  symlinkSync("../node_modules/.bin/bulkhead", join(folder, "installs/git/bin/bulkhead"));
}
