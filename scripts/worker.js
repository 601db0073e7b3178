// Bundles a thread of the store as one script, with V8's compiled form of it. Every command waits for one.
import { writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { setFlagsFromString } from "node:v8";
import { Script } from "node:vm";
import { build } from "esbuild";
import { asAscii, NODE } from "./bundle.js";
import { INLINED, inlining } from "./inline.js";

// Of the features it asks only for the `store` facet, so what lies behind their other facets is left out.
const storeFacetsOnly = {
  name: "store-facets-only",
  setup(bundler) {
    bundler.onResolve({ filter: /\.ts$/ }, ({ path, kind, importer }) => {
      if (path.endsWith("/store.ts") || importer.startsWith(resolve("src/store"))) return undefined;
      if (kind === "dynamic-import") return { external: true };
      // The facets that a plug-in imports at once. They would bring zod, which adds half to the file.
      const isFacet =
        importer.endsWith("/index.ts") && ["./runtime.ts", "./policy.ts", "./forge.ts"].includes(path);
      return isFacet ? { path: "facet", namespace: "left-out" } : undefined;
    });
    bundler.onLoad({ filter: /./, namespace: "left-out" }, () => ({ contents: "module.exports = {};" }));
  },
};
// Only an ES module may await at its top, and only a script can be cached. One with no `import` is both.
const noImports = {
  name: "no-imports",
  setup(bundler) {
    bundler.onResolve({ filter: /^[^./]/ }, ({ path, kind }) =>
      kind === "import-statement" && !INLINED.includes(path) ? { path, namespace: "required" } : undefined,
    );
    bundler.onLoad({ filter: /./, namespace: "required" }, ({ path }) => ({
      contents: `module.exports = require("${path}");`,
    }));
  },
};

/** Compiles every function, since the thread cannot be run here to show which it needs. */
function compiled(text) {
  setFlagsFromString("--no-lazy");
  const script = new Script(text);
  // V8 turns down a cache that was written under other flags.
  setFlagsFromString("--lazy");
  return script.createCachedData();
}

export async function writeWorker(name, source) {
  const { outputFiles } = await build({
    ...NODE,
    entryPoints: [`./${source}`],
    format: "esm",
    define: { "import.meta.url": "$url" },
    banner: { js: '(async function (require, module, $url) { "use strict";' },
    footer: { js: "})" },
    minifyWhitespace: true,
    plugins: [storeFacetsOnly, noImports, inlining],
    write: false,
  });
  const text = asAscii(outputFiles[0].text);
  // As in bundle.js, an older cache must never lie beside the new script.
  writeFileSync(`dist/${name}.cjs.cache`, "");
  writeFileSync(`dist/${name}.cjs`, text);
  writeFileSync(`dist/${name}.cjs.cache`, compiled(text));
}
