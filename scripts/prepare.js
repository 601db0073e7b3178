// npm runs this before it packs, and when it installs from a git URL. It builds all that the package ships.
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { build, buildPackages, install, root, say, stop, which } from "./setup.js";
import { buildWarden, CROSS_COMPILERS } from "./warden.js";

// npm passes --global on to the install that it runs in its temporary clone. That one then puts a link
// to the clone where the outer one is unpacking, and both fail.
if (process.env._PACOTE_NO_PREPARE_ && process.env.npm_config_global === "true")
  stop(
    "npm cannot install this globally from a git URL. Run `npm pack URL`, then `npm install -g ./bulkhead-*.tgz`.",
  );

if (!process.env.CC && !which("cc"))
  stop(
    "Building Bulkhead needs a C compiler. Install one (Debian: build-essential), or install a packed tarball.",
  );

const needed = buildPackages({ withTypes: true });
if (!needed.every((name) => existsSync(join(root, "node_modules", name)))) {
  say("Installing the packages that the build needs.");
  // Nothing is run here that needs SQLite, so it is not compiled.
  install(needed, ["--ignore-scripts"]);
}

// So that nothing of an older build is shipped.
rmSync(join(root, "dist"), { recursive: true, force: true });
build("--types");
for (const [arch, compiler] of Object.entries(CROSS_COMPILERS)) {
  if (arch === process.arch || which(compiler)) buildWarden(arch);
  else say(`This build will not run on ${arch}, as ${compiler} is not installed.`);
}
