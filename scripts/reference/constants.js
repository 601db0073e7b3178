// Reads values out of the source, so that a page cannot drift from the code that enforces it.
import { readdirSync, readFileSync } from "node:fs";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { runInNewContext } from "node:vm";
import { build } from "esbuild";

const FILES = ["src", "warden"].flatMap((root) =>
  readdirSync(root, { recursive: true })
    .filter((name) => /\.(ts|c|h)$/.test(name))
    .map((name) => ({ path: `${root}/${name}`, text: readFileSync(`${root}/${name}`, "utf8") })),
);

const inEnum = (name) => new RegExp(`^enum \\{[^}]*?\\b${name} = ([\\d <*]+?)\\s*[,}]`, "m");
const atTopLevel = (name) => new RegExp(`^(export )?(const|function) ${name}\\b`, "m");

function locate(place) {
  const [prefix, path] = place.split(" ");
  const [name] = path.split(".");
  const inC = prefix.startsWith("warden/");
  const declaration = inC ? inEnum(name) : atTopLevel(name);
  const found = FILES.filter((file) => file.path.startsWith(prefix) && declaration.test(file.text));
  if (found.length !== 1)
    throw new Error(
      `${found.length} files under ${prefix} declare ${name}. Correct "${place}" in scripts/reference/.`,
    );
  return { file: found[0], path, name, expression: inC ? declaration.exec(found[0].text)[1] : undefined };
}

/**
 * The values of top-level declarations, exported or not, by their places. A place is the start of a path and a
 * name, as in "src/core/egress MAX_OPEN_REQUESTS". `bundle` names the file that is built to evaluate them.
 */
export async function valuesAt(places, bundle) {
  const located = places.map(locate);
  const aliasOf = (index) => `value${index}`;
  const exportsOf = (path) =>
    located.flatMap((one, index) =>
      resolve(one.file.path) === path ? [`export const ${aliasOf(index)} = ${one.path};`] : [],
    );
  const entry = located.map(({ file, expression }, index) =>
    expression ? "" : `export { ${aliasOf(index)} } from "./${file.path}";`,
  );
  const outfile = resolve(".cache", "docs", `${bundle}.js`);
  await build({
    stdin: { contents: entry.join("\n"), resolveDir: "." },
    outfile,
    bundle: true,
    packages: "external",
    platform: "node",
    format: "esm",
    plugins: [
      {
        name: "export-values",
        setup: ({ onLoad }) =>
          onLoad({ filter: /\.ts$/ }, ({ path }) => ({
            contents: [readFileSync(path, "utf8"), ...exportsOf(path)].join("\n"),
            loader: "ts",
          })),
      },
    ],
  });
  const built = await import(pathToFileURL(outfile));
  return located.map(({ expression }, index) =>
    expression ? runInNewContext(expression) : built[aliasOf(index)],
  );
}
