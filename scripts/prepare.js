// npm runs this before it packs, and when it installs from a git URL. It builds all that the package ships.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { build, ensurePackages, root, say, stop, which } from "./setup.js";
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

ensurePackages(root, "the packages that the build needs");

// So that nothing of an older build is shipped.
rmSync(join(root, "dist"), { recursive: true, force: true });
build("--types");
for (const [arch, compiler] of Object.entries(CROSS_COMPILERS)) {
  if (arch === process.arch || which(compiler)) buildWarden(arch);
  else say(`This build will not run on ${arch}, as ${compiler} is not installed.`);
}
