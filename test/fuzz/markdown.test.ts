import fc from "fast-check";
import { Parser } from "htmlparser2";
import MarkdownIt, { type Token } from "markdown-it";
import { expect } from "vitest";
import { mentions } from "../../src/workflows/jobs/mention.ts";
import { inertText } from "../../src/workflows/markdown/inert.ts";
import { inertTitle } from "../../src/workflows/markdown/words.ts";
import { hostileText, spellings } from "../workflows/markdown/samples.ts";
import { fuzz, fuzzLength, mutants, soup } from "./support.ts";

const FORGE = "https://forge.example";
const home = { url: `${FORGE}/alice/app` };
const MARKS = [..."`*_[]()<>!\\&#@|~\n ", "\n\n", "    ", "> ", "- ", "```"];
const texts = fc.oneof(
  hostileText(FORGE),
  mutants(
    spellings(FORGE).map(([, text]) => text),
    MARKS,
  ),
);

/** With all that Bulkhead's own reading has turned off: HTML, definitions and bare addresses. */
const forge = new MarkdownIt({ html: true, linkify: true });
// Forges link no address that lacks both a scheme and `www`.
forge.linkify.set({ fuzzyLink: false }).add("//", null);

function harmIn(tokens: Token[]): string[] {
  let isLinked = false;
  return tokens.flatMap((token) => {
    if (token.tag === "a") isLinked = token.nesting === 1;
    if (/^(html|image)/.test(token.type)) return token.type;
    if (token.type === "link_open") return String(token.attrGet("href")).startsWith(home.url) ? [] : "a link";
    if (token.type === "fence" && /math|mermaid/.test(token.info)) return "a drawing";
    if (token.type === "text" && !isLinked && /@carol|#1\b/.test(token.content)) return token.content;
    return harmIn(token.children ?? []);
  });
}

fuzz(
  "inert text loads, hides, pings and commands nothing when it is parsed again",
  texts,
  (text) => {
    const sent = inertText(text, home);
    expect(harmIn(forge.parse(sent, {})), sent).toEqual([]);
    expect(sent).not.toMatch(/[\u202e\u2066\u200b\0\r]|^\s*\/(approve|merge|lgtm)(\s|$)/m);
    return true;
  },
  200,
);

fuzz(
  "an inert title does no harm either",
  texts,
  (text) => {
    const sent = inertTitle(text);
    expect(harmIn(forge.parseInline(sent, {})), sent).toEqual([]);
    return true;
  },
  100,
);

fuzzLength("Markdown", texts, (text) => [inertText(text, home), inertTitle(text.slice(0, 1024))], 2);

const comments = soup(
  ["@bot", " @bot ", "a", "\n", "\n", "\n\n", "> ", "- ", "`", "``", "```", "~~~", "    ", " ", "\\"],
  10,
);

const hiding = soup(
  [
    ...[" @bot ", " @bot ", " @bot ", "a", " ", "\n", "\n\n", "\n    ", "\\", '"', "'", ">", ")", "]"],
    ...["<!--", "-->", "<?", "?>", "<!A", "<![CDATA[", "<script>", "<p", "<p>", "<a b=", "<q>", "</q>"],
    ...["[", "![", "[a](u ", "](u)", "[a]: u ", "]: u", "("],
    // The table has a line to itself: markdown-it, unlike GitHub's grammar, lets a fence or a quote head one.
    ...["`", "\n```", "\n> ", "<div>\n", "</", "][", "[a]", "|", "\na|\n-|\n", '<img a="b">\n\n'],
  ],
  10,
);

/** What a reader sees of the rendered comment, outside quotes and code. */
function shown(text: string): string {
  let [words, depth] = ["", 0];
  const step = (by: number) => (name: string) =>
    (depth += /^(blockquote|q|pre|code|script)$/.test(name) ? by : 0);
  const ontext = (piece: string) => (words += depth === 0 ? piece : "");
  // A tag that a quote leaves open does not make the words after it someone else's.
  let quotes = 0;
  const own = forge
    .parse(text, {})
    .filter(
      ({ tag, nesting }) => (quotes += tag === "blockquote" ? nesting : 0) === 0 && tag !== "blockquote",
    );
  new Parser({ onopentag: step(1), onclosetag: step(-1), ontext }).end(
    forge.renderer.render(own, forge.options, {}),
  );
  return words;
}

fuzz(
  "a mention that counts is shown, outside quotes and code, by markdown-it",
  fc.oneof(comments, hiding),
  (text) => {
    if (!mentions(text, "@bot")) return false;
    expect(shown(text)).toMatch(/@bot/i);
    return true;
  },
  600,
);

fuzzLength(
  "a comment",
  fc.oneof(comments, hiding, soup(["<!--", "<pre>", "</pre ", "<q", ">>>", " "])),
  (text) => mentions(text, "@bot"),
  5,
);
