import { randomUUID } from "node:crypto";
import { rmSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

/** Imports a file of src/, which Node 20 cannot do by itself. */
export async function importSource(path) {
  // Inside the install, so that it finds node_modules and package.json.
  const bundle = new URL(`../../.cache/reference-${randomUUID()}.js`, import.meta.url);
  await build({
    entryPoints: [fileURLToPath(new URL(`../../src/${path}`, import.meta.url))],
    outfile: fileURLToPath(bundle),
    bundle: true,
    packages: "external",
    platform: "node",
    format: "esm",
  });
  return import(bundle.href).finally(() => rmSync(bundle));
}
