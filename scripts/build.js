// Builds dist/: the `bulkhead` bin, the store's worker, the warden and the console. Also writes the config's JSON Schema.
import { execFileSync } from "node:child_process";
import { chmodSync, mkdirSync, readdirSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { inlining, writeLicences } from "./inline.js";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
mkdirSync("dist", { recursive: true });

const modified = (file) => statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0;
const wardenFiles = readdirSync("warden").map((name) => join("warden", name));
if (wardenFiles.some((file) => modified(file) > modified("dist/warden"))) {
  const flags = [
    "-std=gnu11",
    "-O2",
    "-Wall",
    "-Wextra",
    "-Werror",
    "-fstack-protector-strong",
    "-static-pie",
    "-fPIE",
    "-s",
  ];
  const sources = wardenFiles.filter((file) => file.endsWith(".c"));
  execFileSync(process.env.CC ?? "cc", [...flags, "-o", "dist/warden.new", ...sources], { stdio: "inherit" });
  // When the host is root, turns run as another user, who must be able to start it.
  chmodSync("dist/warden.new", 0o755);
  renameSync("dist/warden.new", "dist/warden");
}

const { metafile } = await build({
  entryPoints: {
    bulkhead: "src/cli/main.ts",
    index: "src/index.ts",
    "store-worker": "src/store/worker.ts",
    schema: "src/config/schema/file.ts",
  },
  outdir: "dist",
  chunkNames: "chunks/[name]-[hash]",
  bundle: true,
  splitting: true,
  ...inlining,
  platform: "node",
  format: "esm",
  target: "node20",
  metafile: true,
});
chmodSync("dist/bulkhead.js", 0o755);
writeLicences("dist/THIRD-PARTY.txt");
for (const name of readdirSync("dist/chunks")) {
  if (!metafile.outputs[`dist/chunks/${name}`]) rmSync(`dist/chunks/${name}`);
}

await build({
  entryPoints: ["app.tsx", "style.css", "index.html", "logo.svg"].map((name) => `console/${name}`),
  outdir: "dist/console",
  loader: { ".html": "copy", ".svg": "copy" },
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2023",
});

const { jsonSchema } = await import("../dist/schema.js");
writeFileSync("bulkhead.schema.json", `${JSON.stringify(jsonSchema(), null, 2)}\n`);

// Only `npm run build` asks for the library's declarations: they need TypeScript, and take seconds.
if (process.argv.includes("--types")) {
  rmSync("dist/types", { recursive: true, force: true });
  const tsc = "node_modules/typescript/bin/tsc";
  if (modified(tsc)) execFileSync(process.execPath, [tsc, "-p", "tsconfig.types.json"], { stdio: "inherit" });
  else console.error("dist/types was left out, as TypeScript is not installed. For it, run `npm install`.");
}
