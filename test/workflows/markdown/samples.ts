// Hostile Markdown for the tests of `markdown: inert`. No test loads any address in it.
import fc from "fast-check";

export const OUT = "https://outside.example/p.png?d=QkFTRTY0";

/** Nothing in it needs to change. */
export const REVIEW = `## Review

Two things need work, and **one is serious**. See \`src/app_main.ts\` and items[0], where a < b.

1. The pattern is *too wide*:

   \`\`\`ts
   @Component({ selector: "a" })
   const ok = [
   /^a+$/,
   /ab/g,
   ].some((one) => one.test(\`\${name}\`)); // closes #1 for @carol, see https://docs.example
   \`\`\`

2. The tag is not closed:

   \`\`\`\`jsx
   <img
   \tsrc="https://cdn.example/a.png"
   />
   /usr/bin/env
   /* \`\`\` */
   \`\`\`\`

- [x] Tests pass 👍🏽 ❤️ 👨‍👩‍👧
- [ ] ~~Docs~~ می‌خواهم
  - 日本語の説明

> [!NOTE]
> This is only advice & no more.

| File | Remark |
| :--- | ---: |
| \`a \\| b\` | fine |`;

/** Each does harm when it is posted as it is. */
export const spellings = (forge: string): [name: string, text: string][] => [
  ["an image and a mention", `@carol ![](${OUT})`],
  ["an image by reference", `![a][r]\n\n[r]: ${OUT}`],
  ["an image in a link home", `[![a](${OUT})](${forge}/alice/app)`],
  ["an image on the forge", `![a](${forge}/alice/app/src/branch/main/a.png)`],
  ["an HTML image", `<img src="${OUT}">`],
  ["a video", `<video src="${OUT}" autoplay></video>`],
  ["a picture", `<picture><source srcset="${OUT}"><img src=x></picture>`],
  ["a short link's image", "[[https://outside.example/p.png]]"],
  ["a short link in escapes", "\\[\\[//outside.example/p.png\\]\\] &#91;&#91;a|b.png]]"],
  ["a link", `[docs](${OUT})`],
  ["an autolink", `<${OUT}>`],
  ["a bare address", `(${OUT}) and www.outside.example`],
  ["an address in entities", "https&colon;//outside.example &#104;ttps:&#47;/outside.example"],
  ["an address in escapes", "https\\:\\/\\/outside\\.example/a"],
  ["an address split by a link", "https:[/]()/outside.example/a https://outside.example"],
  ["an email address", "QkFTRTY0@outside.example"],
  ["a login before the host", `[a](${forge}@outside.example/)`],
  ["a link with no scheme", "[a](//outside.example) [b](/\\outside.example)"],
  [
    "a tab in the host",
    '[a](<https://out\tside.example>) <a href="//out\tside.example">b</a> https://out\tside.example',
  ],
  ["an encoded colon", "[a](https&#58;//outside.example)"],
  ["a relative link", "[a](../../user/login?redirect_to=x)"],
  ["the forge's OAuth page", `[a](${forge}/login/oauth/authorize?redirect_uri=${OUT})`],
  ["another repository's wiki", `[a](${forge}/alice/app2/wiki)`],
  ["a path that climbs", `[a](${forge}/alice/app/src/../../../eve/x/wiki)`],
  ["a path that climbs in escapes", `[a](${forge}/alice/app/src/%2e%2E/%2e./.%2e/eve/x/wiki)`],
  ["an outside address shown as an issue", "https://outside.example/alice/app/issues/1"],
  ["a comment", "a <!-- secret --> b"],
  ["a definition as a comment", "[//]: # (secret)"],
  ["a link's title", `[a](${forge}/alice/app "secret")`],
  ["a folded part", "<details><summary>a</summary>\n\nsecret\n\n</details>"],
  ["an unknown tag", "<x secret>"],
  ["an unused footnote", "[^a]: secret words"],
  ["a footnote's image", `a[^1]\n\n[^1]: b ![](${OUT})`],
  ["front matter", "---\na: secret\n---\nb"],
  ["indented front matter", "    ---\na: secret\n---\nb"],
  ["a heading's attributes", "# a {title=secret}"],
  ["math", "$\\phantom{secret}$ and $`b`$"],
  ["a block of math", "$$\n\\phantom{secret}\n$$"],
  ["a fence of math", "```math\n\\phantom{secret}\n```"],
  ["a diagram", "~~~ mermaid\ngraph TD\n%% secret\n~~~"],
  ["a diagram in entities", "```&#109;ermaid\nsecret\n```\n\n```mermaid\n```"],
  ["direction marks", "a\u202eb\u2066c `d\u202e`\n```\ne\u202e\n```"],
  ["tag characters", "a\u{e0041}\u{e0042}\u200b\u3164\ufe01"],
  ["invisible entities", "a&#x202e;b&zwj;&ZeroWidthSpace;&shy;"],
  ["a mention in entities", "&#64;carol &commat;carol \\@carol"],
  ["a mention in emphasis", "*@carol* a**@carol** ~~@carol~~"],
  ["a mention between stray backticks", "`` @carol `\n\n\\`@carol\\` @carol"],
  ["a mention that a cell takes out of code", "a | b\n-|-\n`x | @carol `"],
  ["a mention that math takes out of code", "$a`$ @carol `"],
  ["code that a block of math opens", `$$\n\`\`\`\n$$\n![](${OUT})\n\`\`\``],
  ["code that HTML opens", `<div>\n\`\`\`\n<img src="${OUT}">\n\`\`\``],
  ["code in a definition list", `a\n: b\n\n    ![](${OUT})`],
  ["code in a footnote", `a[^1]\n\n[^1]: b c\n\n    ![](${OUT})`],
  ["a label that makes a definition", `[\`a]: ${OUT} "\`](${forge}/alice/app)"\n\n![\`a] @carol`],
  ...[
    "close",
    "Closes",
    "closed",
    "fix",
    "FIXES:",
    "fixed",
    "resolve",
    "resolves",
    "resolved",
    "reopens",
  ].map((word): [string, string] => [`${word} an issue`, `${word} #1`]),
  ["closing from afar", "fixes alice/app#1, fixes alice/app!1"],
  ["closing by address", `closes ${forge}/alice/app/issues/1`],
  ["closing by link", `closes [it](${forge}/alice/app/issues/1)`],
  ["a command", "a\r\n/approve\n  /merge now\n\n```\n/lgtm\n```"],
];

const STARTS = [
  ...["", "", "", "", " ", "  ", "   ", "    ", "\t", "> ", ">", "- ", "-", "* ", "+\t", "1. ", "2) ", ": "],
  ...["999999999. ", "# ", "| ", "- [ ] ", "[a]: ", "[^a]: ", "\u00a0"],
];
const LINES = [
  "",
  "",
  "```",
  "````",
  "~~~",
  "```js",
  "```math",
  "---",
  "===",
  "-|-",
  "|:-|",
  "$$",
  "-",
  ">>>",
];
const MARKS = [
  ..."* ** *** _ __ ~ ~~ ~~~~ ` `` ``` [ ] [[ ]] ( ) ![ ]( ](x) ]() ]: ! \\ \\\\ | \\| $ $$ < > { } # ^ & ; : / . \" '".split(
    " ",
  ),
  ..."&#32; &#10; &#9; &#96; &#91; &#64; &#35; &amp; &nbsp; <!-- --> <div> <b> {.a} [a] [^a] [x] a b 1 é".split(
    " ",
  ),
  ...["@", "carol", "https:", "//", "outside.example", "www", "\u202e", "\u200d", "\r", " ", " ", " ", " "],
];

/** Lines of block markers, and then of inline markers and harmful words. */
export function hostileText(forge: string): fc.Arbitrary<string> {
  const home = `${forge}/alice/app/src/branch/main/a_b.js`;
  const harm = [
    " @carol ",
    " closes #1 ",
    `![](${OUT})`,
    OUT,
    `<img src=${OUT}>`,
    "/approve",
    `](${home})`,
    home,
  ];
  const joined = (parts: fc.Arbitrary<string>, maxLength: number, glue = "") =>
    fc.array(parts, { maxLength, size: "max" }).map((all) => all.join(glue));
  const inline = joined(
    fc.oneof({ arbitrary: fc.constantFrom(...MARKS), weight: 4 }, fc.constantFrom(...harm)),
    10,
  );
  const line = fc.tuple(
    joined(fc.constantFrom(...STARTS), 3),
    fc.oneof(inline, inline, fc.constantFrom(...LINES)),
  );
  return joined(
    line.map((parts) => parts.join("")),
    12,
    "\n",
  );
}
