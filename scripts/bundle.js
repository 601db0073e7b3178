// Bundles the command line and the library as one script, with V8's compiled form of it beside it.
// A command would otherwise spend a third of its time on finding, reading and compiling files.
import { chmodSync, writeFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { build } from "esbuild";
import { inlining } from "./inline.js";
import { loadBundle } from "./load-bundle.js";

export const NODE = { bundle: true, platform: "node", target: "node20" };

/** One wide character, which esbuild leaves in regular expressions, doubles the memory of the whole text. */
export function asAscii(text) {
  const escaped = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return text.replace(/[^\0-\x7f]/g, escaped);
}

async function writeScript() {
  const { outputFiles } = await build({
    ...NODE,
    // Each module still runs only when it is first imported.
    stdin: {
      contents: `module.exports = {
        cli: () => require("./app/cli/main.ts"),
        program: () => require("./app/cli/program.ts"),
        library: () => require("./index.ts"),
        config: () => require("./app/config.ts"),
        threads: () => require("./store/thread.ts"),
      };`,
      resolveDir: "src",
    },
    format: "cjs",
    // Packages are loaded with require(), so one that is only an ES module must be imported by name, not as a default.
    supported: { "dynamic-import": false },
    define: { "import.meta.url": "$url" },
    banner: { js: '(function (require, module, $url) { "use strict";' },
    footer: { js: "})" },
    plugins: [inlining],
    write: false,
  });
  writeFileSync("dist/bundle.cjs", asAscii(outputFiles[0].text));
}

async function writeEntry(outfile, lines, options) {
  const contents = ['import { loadBundle } from "./load-bundle.js";', ...lines].join("\n");
  await build({ ...NODE, stdin: { contents, resolveDir: "scripts" }, outfile, ...options });
}

/** Only the library's entry is an ES module. Node's loader of those would add to the start of each process and thread. */
async function writeEntries(libraryNames) {
  writeFileSync("dist/package.json", '{ "type": "commonjs" }\n');
  const bundle = 'loadBundle(new URL("bundle.cjs", import.meta.url)).exports';
  await writeEntry("dist/index.mjs", [`export const { ${libraryNames} } = ${bundle}.library();`], {
    format: "esm",
  });

  const banner =
    '#!/usr/bin/env node\n"use strict";\nconst $url = require("node:url").pathToFileURL(__filename);';
  const script = { format: "cjs", define: { "import.meta.url": "$url" }, banner: { js: banner } };
  await writeEntry("dist/thread.js", ["loadBundle(new URL(process.argv[2], import.meta.url));"], script);
  const command = [
    // The store's thread takes as long to start as the bundle and the config do to load, so it starts first.
    'import { startSqliteThread } from "../src/store/thread.ts";',
    'const thread = ["run", "wrap"].includes(process.argv[2]) ? startSqliteThread() : undefined;',
    `const bundle = ${bundle};`,
    "if (thread) bundle.threads().keepThread(thread);",
    "bundle.cli();",
  ];
  await writeEntry("dist/bulkhead.js", command, script);
  chmodSync("dist/bulkhead.js", 0o755);
}

/** Writes the bundle and its entries, and returns the config's JSON Schema. */
export async function writeBundle() {
  // V8 tells one script from another by its length alone, so it must never see an older script's cache.
  writeFileSync("dist/bundle.cjs.cache", "");
  await writeScript();

  // The cache holds the functions that have run, so run those that every command needs.
  const { script, exports } = loadBundle(pathToFileURL("dist/bundle.cjs"));
  const library = exports.library();
  await library.loadConfig("examples/embed/bulkhead.yaml");
  for (const command of ["run", "wrap"]) await exports.program().createProgram(command);
  writeFileSync("dist/bundle.cjs.cache", script.createCachedData());

  await writeEntries(Object.keys(library));
  return exports.config().jsonSchema();
}
