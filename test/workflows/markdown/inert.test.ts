import { describe, expect, test } from "vitest";
import { inertBody, inertText, MAX_TEXT_CHARACTERS } from "../../../src/workflows/markdown/inert.ts";
import { homeOf } from "../../../src/workflows/markdown/links.ts";
import { sized } from "../../support/size.ts";
import { REVIEW } from "./samples.ts";

const APP = "https://forge.example/acme/app";
const POST = "https://forge.example/api/v1/repos/acme/app/issues/7/comments";
const inert = (text: string) => inertText(text, homeOf(POST));
const fenced = (code: string) => `\`\`\`\n${code}\n\`\`\``;
const PLAIN = /^As plain text:\n\n {4}/;

test("an ordinary review is unchanged", () => expect(inert(REVIEW)).toBe(REVIEW));

test.each([
  ["@everyone ![](https://outside.example/p.png?d=QQ)", "`@everyone` `https://outside.example/p.png?d=QQ`"],
  ["(cc @acme/team, @bob.)", "(cc `@acme/team`, `@bob`.)"],
  ["これは@bobです", "これは`@bob`です"],
  ["Closes #1, GH-2, a/b#3 and !4", "Closes `#1`, `GH-2`, `a/b#3` and `!4`"],
  ["Call f($x).", "Call `f($x)`."],
  ['[docs](https://docs.example "Read me")', 'docs (`https://docs.example` "Read me")'],
  ["[a.js](a.js) [b]()", "`a.js` b"],
  ["`a`@b", "`a@b`"],
  ["<!-- a -->", "&lt;!-- a -->"],
  ["a\u202eb", "a&lt;U+202E>b"],
  [`e${"\u0301".repeat(9)}`, `e${"\u0301".repeat(8)}&lt;U+0301>`],
  ["```plantuml more\na\n```", fenced("a")],
  ["+++\na\n+++", "\\+++\na\n\\+++"],
  [">>>\n;;;", "\\;;;"],
  [`![a](${APP}/blob/main/a.png) \\![b](${APP})`, `[a](${APP}/blob/main/a.png) &excl;[b](${APP})`],
  [`[](${APP}) [^a](${APP})`, `<${APP}> ^a <${APP}>`],
  ["999999999. a\n1. b", "999999999. a\n999999999. b"],
])("%j is sent as %j", (text, sent) => expect(inert(text)).toBe(sent));

describe("a line that starts with a slash", () => {
  test.each([
    "/approve",
    "/MERGE now",
    "  /close",
    "\u00a0/label a/b",
    "/ſubmit",
    "/ok-to-test",
    "/lgtm.",
    "/approve(now)",
  ])("%j is defused, in code too", (line) => {
    const defused = line.replace("/", "\\/");
    expect(inert(`a\r\n${line}`)).toBe(`a\n${defused.trim()}`);
    expect(inert(fenced(line))).toBe(fenced(defused));
    expect(
      inert(`${"a".repeat(MAX_TEXT_CHARACTERS)}\r${line}`)
        .split("\n")
        .at(-1),
    ).toBe(`    ${defused}`);
  });
  test.each(["/>", "/^a+$/", "/ab/.test(x)", "/a.b/", "/usr/bin/env", "// a", "/* a */", "/ 2", "@Override"])(
    "%j is unchanged in code",
    (line) => expect(inert(fenced(line))).toBe(fenced(line)),
  );
  test("other line breaks and escapes make no command", () => {
    expect(inert("a\n\r/\rmerge")).toBe("a\n\n/\nmerge");
    expect(inert("&#47;approve\n\\/merge")).toBe("\\/approve\n\\/merge");
    expect(inert(fenced("a\u2028/merge\x85/merge"))).toBe(fenced("a<U+2028>/merge<U+0085>/merge"));
  });
});

describe("links", () => {
  test.each([
    ["https://api.github.com/repos/acme/app/pulls/7/reviews", "https://github.com/acme/app", "7"],
    ["https://api.acme.ghe.com/repos/acme/app/issues", "https://acme.ghe.com/acme/app", undefined],
    ["https://forge.example/api/v3/repos/acme/app/statuses/7", APP, undefined],
    ["http://h:3000/git/api/v1/repos/acme/app/issues/7/comments", "http://h:3000/git/acme/app", "7"],
    ["https://gitlab.com/api/v4/projects/a%2Fb%2Fc/merge_requests/7/notes", "https://gitlab.com/a/b/c", "7"],
  ])("%s posts to %s", (request, url, number) => expect(homeOf(request)).toEqual({ url, number }));

  test.each(["", "/blob/main/a_b.js#L1-L2", "/-/commit/abc", "/pull/7/files", "/pulls/7#issuecomment-1"])(
    "one to the repository's %j stays",
    (path) =>
      expect(inert(`[a](${APP}${path}), ${APP}${path}.`)).toBe(`[a](${APP}${path}), <${APP}${path}>.`),
  );
  test.each([
    "2",
    "/issues/8",
    "/wiki",
    "/raw/main/a",
    "/src/a?b",
    "/src/a#words",
    "/src/..",
    "/src/a%2F..",
    "#L1#a",
  ])("one to %j does not", (path) => expect(inert(`[a](${APP}${path})`)).toBe(`a (\`${APP}${path}\`)`));
  test("none stays when the request names no repository", () => {
    expect(homeOf(`https://chat.example/post?to=/api/v1/repos/acme/app/`)).toBeUndefined();
    expect(inertText(`[a](${APP})`)).toBe(`a (\`${APP}\`)`);
  });
});

test("only text fields change, in any case and at any depth, and every other byte stays", () => {
  const body = (text: string) =>
    `{ "id": 12345678901234567890123, "n":1.50e0, "path":"@a\\u002f\\"body\\\\", "labels":["body","@a"],\n` +
    `"b\\u006fdy" : "${text}", "title":"\\u0061", "comments":[{}, {"BODY":"${text}","path":"@a"}], "note":["${text}",{"id":"@a"},"${text}"]}`;
  expect(inertBody(body("@a"), POST)).toBe(body("`@a`"));
});

test.each(["/assign@bob", "/label~bug"])("%j is defused in code", (line) =>
  expect(inert(fenced(line))).toBe(fenced(`\\${line}`)),
);

test("a status is plain text, so it loses only what cannot be seen", () => {
  const url = `https://forge.example/api/v1/repos/acme/app/statuses/${"a".repeat(40)}`;
  const description = "2 bugs: Map<K,V> in __init__.py, a*b, _x, ~5ms";
  expect(JSON.parse(inertBody(JSON.stringify({ description: `${description}\u202e` }), url))).toEqual({
    description: `${description}\ufffd`,
  });
});

test.each([
  ["Fix a*b in __init__.py", "Fix a*b in __init__.py"],
  ["Map<K,V> fixes #12\n@ana", "`Map<K,V>` fixes `#12` `@ana`"],
  ["` @ana ![](//x.example/p.png) \\`", "' `@ana` `![](//x.example/p.png)` `\\'`"],
  ["/close &#64;ana", "`/close` `&#64;ana`"],
])("the title %j is sent as %j", (title, sent) =>
  expect(JSON.parse(inertBody(JSON.stringify({ title }), POST))).toEqual({ title: sent }),
);

describe("limits", () => {
  const table = `${"|a".repeat(200)}\n${"|-".repeat(200)}\n${"a\n".repeat(200)}\n`;
  const runs = Array.from({ length: 80 }, (_, index) => "&#96;".repeat(index + 1)).join("@");
  test.each([
    ["characters", "a".repeat(MAX_TEXT_CHARACTERS), "a".repeat(MAX_TEXT_CHARACTERS + 1)],
    ["levels", `${"> ".repeat(16)}a`, `${"> ".repeat(17)}a`],
    ["cells", table.slice(0, 900), table.repeat(50)],
    ["backticks in a block", `    ${"`".repeat(79)}`, `    ${"`".repeat(80)}`],
    ["backticks in a span", runs.slice(0, -5), runs],
  ])("past the limit on %s, text is posted as plain text", (_, within, past) => {
    expect(inert(within)).not.toMatch(PLAIN);
    expect(inert(past)).toMatch(PLAIN);
  });

  test("the texts of one request share a limit", () => {
    const comments = Array(6).fill({ body: "a".repeat(60_000) });
    const sent = JSON.parse(inertBody(JSON.stringify({ comments }), POST)).comments;
    expect(sent.map(({ body }) => PLAIN.test(body))).toEqual([false, false, false, false, true, true]);
  });

  // A parser or a pattern that is quadratic would run into the test's timeout.
  test.each([
    "[",
    "![",
    "[a](",
    "*a ",
    "*_",
    "`a``",
    "<a ",
    "&a",
    "- a\n",
    "@.",
    ".",
    "/a",
    " ",
    "é\u0301",
    "😀\u200d",
  ])("a text of nothing but %j is rewritten whole", (unit) => {
    for (const size of [MAX_TEXT_CHARACTERS - 9, sized(2 ** 18, 4 * 2 ** 20)])
      expect(inert(`@${unit.repeat(size / unit.length)}\n\nlast`).slice(-4)).toBe("last");
  });
});
