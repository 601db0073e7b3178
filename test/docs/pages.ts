import { readdirSync, readFileSync } from "node:fs";
import MarkdownIt from "markdown-it";
import { installPath } from "../../src/lib/install.ts";

export const filesUnder = (folder: string, pattern: RegExp) =>
  readdirSync(installPath(folder), { recursive: true })
    .map((name) => `${folder}/${name}`)
    .filter((path) => pattern.test(path) && !path.includes("node_modules"));

export const read = (path: string) => readFileSync(installPath(path), "utf8");
export const tokensOf = (page: string) => new MarkdownIt({ html: true }).parse(read(page), {});

/** Every page that is written for people, by its path in the repository. */
export const PAGES = [
  ...readdirSync(installPath()).filter((name) => name.endsWith(".md")),
  ...["docs", "deploy", "examples", "warden"].flatMap((folder) => filesUnder(folder, /\.md$/)),
];
