import type { Token } from "markdown-it";
import { reveal } from "./characters.ts";
import { codeSpan } from "./code.ts";
import { type Home, leadsHome } from "./links.ts";
import { escapeProse, escapeText, type Piece, piecesOf } from "./words.ts";

/** A heading and a table's cell have one line. */
export type Place = "paragraph" | "heading" | "cell";

interface Context {
  place: Place;
  /** Absent inside a link, which can hold no other. */
  home: Home | undefined;
}

const MARKS: Record<string, string> = { em: "*", strong: "**", s: "~~" };

export function writeInline(tokens: readonly Token[], place: Place, home: Home | undefined): string {
  const context = { place, home };
  const lines = write(flatten(tokens, context), context, escapeProse)
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);
  return (place === "paragraph" ? lines.map(escapeLineStart) : lines).join("\n");
}

/** What would start a block, underline a heading, open front matter, or be read by a bot as a command. */
function escapeLineStart(line: string): string {
  if (/^([-+=#>:;]|\/\p{L}|~~~|\*+\s|[*\s]+$)/u.test(line)) return `\\${line}`;
  return line.replace(/^(\d+)(?=[.)](\s|$))/, "$1\\");
}

function flatten(tokens: readonly Token[], context: Context): Piece[] {
  const pieces: Piece[] = [];
  let link: { token: Token; label: Token[]; depth: number } | undefined;
  for (const token of tokens) {
    const mark = MARKS[token.tag];
    if (link) {
      if (token.tag === "a") link.depth += token.nesting;
      if (link.depth > 0) link.label.push(token);
      else {
        pieces.push(...linkPieces(link.token, link.label, context));
        link = undefined;
      }
    } else if (token.type === "link_open") link = { token, label: [], depth: 1 };
    else if (token.type === "image") pieces.push(...linkPieces(token, token.children ?? [], context));
    else if (token.type === "code_inline") pieces.push(plain("code", token.content));
    else if (mark) pieces.push({ kind: "markup", value: mark });
    else if (token.tag !== "br") pieces.push(plain("text", token.content));
    else if (context.place === "paragraph") pieces.push({ kind: "markup", value: "\n" });
    else pieces.push(plain("text", " "));
  }
  return pieces;
}

/** A link stays one, or becomes its label and its address as code. So does an image. A title is shown. */
function linkPieces(token: Token, label: readonly Token[], { place, home }: Context): Piece[] {
  const url = String(token.attrGet("href") ?? token.attrGet("src") ?? "");
  const title = token.attrGet("title");
  const after = title === null ? [] : [plain("text", ` "${title}"`)];
  const inside: Context = { place: place === "cell" ? place : "heading", home: undefined };
  const pieces = flatten(label, inside);
  const shown = pieces.flatMap(({ kind, value }) => (kind === "markup" ? [] : value)).join("");
  const isBare = shown === url || shown.trim() === "" || token.markup === "autolink";

  if (leadsHome(url, home)) {
    const text = isBare ? "" : write(pieces, inside, escapeText);
    // A bracket in the label's code could make the line a definition, and a caret a footnote.
    const markup = /^$|^\^|[[\]]/.test(text) ? `<${url}>` : `[${text}](${url})`;
    const before = isBare || markup.startsWith("[") ? [] : [...pieces, plain("text", " ")];
    return [...before, { kind: "markup", value: markup }, ...after];
  }
  if (isBare) return [plain("code", token.markup === "autolink" ? shown : url), ...after];
  if (url === "") return [...pieces, ...after];
  return [...pieces, plain("text", " ("), plain("code", url), ...after, plain("text", ")")];
}

/** An entity can spell a line break. */
function plain(kind: "text" | "code", value: string): Piece {
  return { kind, value: value.replaceAll("\n", " ") };
}

function write(pieces: readonly Piece[], { place, home }: Context, escape: (text: string) => string): string {
  // Text is joined before it is searched, since a forge sees it joined.
  const searched = joinAlike(pieces).flatMap((piece) =>
    piece.kind === "text" ? piecesOf(reveal(piece.value), home) : piece,
  );
  return joinAlike(searched)
    .map(({ kind, value }, index, all) => {
      if (kind === "markup") return value;
      if (kind === "code") return place === "cell" ? cellCode(reveal(value)) : codeSpan(reveal(value));
      // Before a link, `!` would make an image of it.
      return all[index + 1]?.value.startsWith("[") ? escape(value).replace(/!$/, "&excl;") : escape(value);
    })
    .join("");
}

/** Two code spans side by side would run their backticks together. */
function joinAlike(pieces: readonly Piece[]): Piece[] {
  const joined: Piece[] = [];
  for (const { kind, value } of pieces) {
    const last = joined.at(-1);
    if (last?.kind === kind && kind !== "markup") last.value += value;
    else if (value !== "") joined.push({ kind, value });
  }
  return joined;
}

/** A bar ends a cell, in code too. Parsers differ over `\\|`, so that bar goes between two spans. */
function cellCode(code: string): string {
  return code
    .split(/(?<=\\)\|/)
    .map((part) => part && codeSpan(part.replaceAll("|", "\\|")))
    .join("&vert;");
}
