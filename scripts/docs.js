// Writes the generated pages of docs/reference/. With --check, it writes nothing and fails if one is stale.
// Build first: the pages are made from the built schema.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { format, resolveConfig } from "prettier";

const PAGES = ["config", "commands", "api", "limits", "omni-commands"];

process.chdir(fileURLToPath(new URL("..", import.meta.url)));

for (const name of PAGES) {
  const file = `docs/reference/${name}.md`;
  const { render } = await import(`./reference/${name}.js`);
  const mark = `<!-- Written by \`npm run docs\`, from scripts/reference/${name}.js. Do not edit. -->`;
  const text = await format(`${mark}\n\n${await render()}`, {
    ...(await resolveConfig(file)),
    filepath: file,
  });

  if (!process.argv.includes("--check")) writeFileSync(file, text);
  else if (!existsSync(file) || readFileSync(file, "utf8") !== text) {
    console.error(`${file} is stale. Run \`npm run docs\`, and commit the result.`);
    process.exitCode = 1;
  }
}
