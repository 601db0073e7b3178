// The parts of a comment that a forge does not show as the writer's text. What is not closed holds the rest,
// so no match fails after a long search, and the time is linear.
const anyOf = (...parts: RegExp[]): string => `(?:${parts.map(({ source }) => source).join("|")})`;

/** These quote, show as code or drop what they hold. */
const ELEMENTS = "blockquote q pre code script style textarea template title object iframe noscript".split(
  " ",
);
/** Any markup in one but a bare tag might hide its closing tag, so then it holds the rest. */
const element = (name: string): RegExp =>
  new RegExp(
    String.raw`<${name}(?![^\s\0/>])(?:(?:(?!<(?!/?\w+>)|\][(:]|!\[)[^])*?(?<!\\)</${name}\s*>|[^]*)`,
    "gi",
  );
const TITLE = anyOf(/"[^]*?(?:(?<!\\)"|$)/, /'[^]*?(?:(?<!\\)'|$)/, /\([^]*?(?:(?<!\\)\)|$)/);
const DEFINED = /(?<=(?:^|\n)[\0\s*+\d.)-]{0,20})\[(?:[^[]|(?<=\\)\[){0,999}?(?<!\\)\]:/;

const HIDDEN = [
  // A blank line can end the block of HTML around a comment or an attribute, and then their own end is escaped.
  /(?<=^|\n\n)<!--[^]*?(?:-->|$)|<!--[^]*?(?:-->|\n\n[^]*|$)/g,
  /<\?[^]*?(?:\?>|$)/g,
  /<!\[CDATA\[[^]*?(?:\]\]>|$)/g,
  /<(?:!|\/(?![a-z]))[^>]*/gi,
  ...ELEMENTS.map(element),
  // An image's text, and then a link's label, and its address and title.
  /!\[(?:(?:[^[\]\\<]|\\[^]|\[[^[\]\\<]*\](?![([]))*\]|[^]*)/g,
  /\]\[(?:\\[^]|[^\]])*/g,
  new RegExp(
    String.raw`\]\([^\s()<\\]*\)|${anyOf(/\]\(/, DEFINED)}[\s\0]*(?:<[^>]*>?|\S*)(?:[\s\0]*${TITLE})?`,
    "g",
  ),
];

const tag = (word: RegExp): RegExp =>
  new RegExp(
    String.raw`</?[a-z](?:[\s\0]*${anyOf(/=[\s\0]*(?:"[^]*?(?:"|\n\n[^]*|$)|'[^]*?(?:'|\n\n[^]*|$)|[^\s>]*)/, word)})*`,
    "gi",
  );
/** Amid text, what breaks a tag's grammar is no tag, as in `i<n, so`. In a block of HTML, only `>` ends one. */
const [TAG_IN_TEXT, TAG_IN_BLOCK] = [tag(/[\w.:-]+/), tag(/[^\s=>]+/)];
/** A pasted screenshot is a block of HTML too, but one that is known to end. */
export const OPENS_BLOCK = /^[\0\s*+\d.)-]{0,20}<(?!img(?: \w+="[^"\n]*")* ?\/?>\n\n)[a-z/!?]/im;

/** Puts NULs over each tag, HTML comment, image's text, and link's address, title or definition. */
export function withoutHidden(markdown: string): string {
  const shown = Buffer.from(markdown, "utf16le");
  // What looks like an opening may be none, and must not cover a real one. So each kind is sought by itself.
  for (const kind of [...HIDDEN, OPENS_BLOCK.test(markdown) ? TAG_IN_BLOCK : TAG_IN_TEXT])
    for (const { 0: part, index } of markdown.matchAll(kind)) {
      const isNested = part.slice(1).search(kind) !== -1;
      shown.fill(0, 2 * index, isNested ? shown.length : 2 * (index + part.length));
      if (isNested) break;
    }
  return shown.toString("utf16le");
}
