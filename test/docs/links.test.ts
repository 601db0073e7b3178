import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { installPath } from "../../src/lib/install.ts";
import { filesUnder, PAGES, read, tokensOf } from "./pages.ts";

/** As GitHub and Gitea name headings. */
const anchorsOf = (page: string) =>
  tokensOf(page).flatMap((token, index, tokens) =>
    token.type === "heading_open"
      ? tokens[index + 1].content
          .toLowerCase()
          .replace(/[^\w -]/g, "")
          .replaceAll(" ", "-")
      : [],
  );

/** Its relative links and images, as paths in the repository. */
const linksOf = (page: string) =>
  tokensOf(page)
    .flatMap((token) => token.children ?? [])
    .flatMap((token) => token.attrGet("href") ?? token.attrGet("src") ?? [])
    .filter((link) => !/^[a-z]+:/.test(link))
    .map((link) => (link.startsWith("#") ? page + link : join(dirname(page), link)));

function isBroken(link: string) {
  const [path, anchor] = link.split("#");
  return !existsSync(installPath(path)) || (anchor !== undefined && !anchorsOf(path).includes(anchor));
}

test("a link to a missing page or heading counts as broken", () => {
  const links = ["docs/concepts.md#the-record", "docs/concepts.md#no-such-heading", "docs/no-such-page.md"];
  expect(links.map(isBroken)).toEqual([false, true, true]);
});

test.each(PAGES)("the links of %s resolve", (page) => {
  expect(linksOf(page).filter(isBroken)).toEqual([]);
});

test("every page that the code, an example or a deployment file names exists", () => {
  const files = [
    ...PAGES,
    ...["src", "console", "scripts", "bench", "warden", "examples", "deploy"].flatMap((folder) =>
      filesUnder(folder, /\.(tsx?|js|[ch]|yaml|conf|service|apparmor)$/),
    ),
  ];
  const named = files.flatMap((file) =>
    [...read(file).matchAll(/(?<![\w/])docs\/[\w/-]+\.md(#[\w-]+)?/g)].map(([link]) => ({ file, link })),
  );
  expect(named).toContainEqual({ file: "deploy/nginx.conf", link: "docs/guides/deployment.md" });
  expect(named.filter(({ link }) => isBroken(link))).toEqual([]);
});

test("the contents list every page of the manual", () => {
  const listed = ["docs/README.md", ...linksOf("docs/README.md")];
  expect(filesUnder("docs", /\.md$/).filter((page) => !listed.includes(page))).toEqual([]);
});
