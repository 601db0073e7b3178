import MarkdownIt, { type Token } from "markdown-it";

/** Quotes, lists and their items, counted together. */
const MAX_DEPTH = 16;
/** A table's missing cells are filled in, so a few lines can ask for very many. */
const MAX_BLOCK_TOKENS = 50_000;

/** The text is past a limit of the parser or the writer. */
export class TooComplex extends Error {}

export interface Block {
  token: Token;
  children: Block[];
}

// With these two off, HTML and link definitions are plain text, and so are shown as they were typed.
const parser = new MarkdownIt({ html: false, maxNesting: MAX_DEPTH + 4 }).disable("reference");
parser.validateLink = () => true;
parser.normalizeLink = (url) => url;
parser.normalizeLinkText = (url) => url;
// The parser's own limit on depth drops the rest of the text in silence.
parser.block.ruler.before("table", "limits", ({ level, tokens }) => {
  if (level > MAX_DEPTH || tokens.length > MAX_BLOCK_TOKENS) throw new TooComplex();
  return false;
});

/** CommonMark, with tables and strikethrough. `size` is the number of block tokens. */
export function parseBlocks(text: string): { blocks: Block[]; size: number } {
  const tokens = parser.parse(text, {});
  if (tokens.length > MAX_BLOCK_TOKENS) throw new TooComplex();
  const blocks: Block[] = [];
  const open = [blocks];
  for (const token of tokens) {
    const children: Block[] = [];
    if (token.nesting === -1) open.pop();
    else open.at(-1)?.push({ token, children });
    if (token.nesting === 1) open.push(children);
  }
  return { blocks, size: tokens.length };
}
