// Builds dist/: the `bulkhead` bin, the store's worker, the warden and the console. Also writes the config's JSON Schema.
import { chmodSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { inlining, writeLicences } from "./inline.js";
import { writeTypes } from "./types.js";
import { buildWarden } from "./warden.js";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
buildWarden(process.arch);

// Each `import()` splits the build further, and every file costs time to find and link. A turn needs
// these facets of every feature, so they share the list's file, and still run only when asked for.
const facetsWithTheList = {
  name: "facets-with-the-list",
  setup(bundler) {
    bundler.onLoad({ filter: /\/src\/(plugins\/.*\/index|app\/features)\.ts$/ }, ({ path }) => ({
      loader: "ts",
      contents: readFileSync(path, "utf8").replace(
        /import\(("[^"]*\/(config|part|store)\.ts")\)/g,
        "require($1)",
      ),
    }));
  },
};
const { metafile } = await build({
  entryPoints: {
    bulkhead: "src/app/cli/main.ts",
    index: "src/index.ts",
    schema: "src/app/config.ts",
  },
  outdir: "dist",
  chunkNames: "chunks/[name]-[hash]",
  bundle: true,
  splitting: true,
  ...inlining,
  plugins: [facetsWithTheList, ...inlining.plugins],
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

// Every command waits for the store's thread, and as one file it loads in half the time. Of the
// features it asks only for the `store` facet, so what lies behind their other facets is left out.
const storeFacetsOnly = {
  name: "store-facets-only",
  setup(bundler) {
    bundler.onResolve({ filter: /\.ts$/ }, ({ path, kind, importer }) => {
      if (path.endsWith("/store.ts") || importer.startsWith(resolve("src/store"))) return undefined;
      if (kind === "dynamic-import") return { external: true };
      // The two facets that a plug-in imports at once. They would bring zod, which is half of the file.
      const isFacet = importer.endsWith("/index.ts") && ["./runtime.ts", "./policy.ts"].includes(path);
      return isFacet ? { path: "facet", namespace: "left-out" } : undefined;
    });
    bundler.onLoad({ filter: /./, namespace: "left-out" }, () => ({ contents: "module.exports = {};" }));
  },
};
await build({
  entryPoints: {
    "store-worker": "src/app/store/sqlite-worker.ts",
    "postgres-worker": "src/app/store/postgres-worker.ts",
  },
  outdir: "dist",
  bundle: true,
  ...inlining,
  minifyWhitespace: true,
  plugins: [storeFacetsOnly, ...inlining.plugins],
  platform: "node",
  format: "esm",
  target: "node20",
});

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
writeFileSync("bulkhead.schema.json", `${JSON.stringify(await jsonSchema(), null, 2)}\n`);

// Only `npm run build` and `npm pack` ask for the library's declarations: they take seconds.
if (process.argv.includes("--types")) writeTypes("dist/types");
