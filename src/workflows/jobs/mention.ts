import { OPENS_BLOCK, withoutHidden } from "./hidden.ts";

const FENCE = /^[\s*+\d.)-]{0,20}(`{3,}(?=[^`]*$)|~{3,}|>{3,}(?=\s*$))/;
const LIST_MARK = /(?:[*+-]|\d{1,9}[.)])/.source;
const QUOTE = new RegExp(String.raw`^\s*(?:${LIST_MARK}\s+)*>`);
/** At the start of a line, or after a list's mark. */
const INDENTED = new RegExp(
  String.raw`^(?: {4}| {0,3}\t| *(?:${LIST_MARK}\s+)*${LIST_MARK}(?: {5}|\s+\t|\t\s))`,
);
/** The most that GitHub takes. Anyone can comment, so a longer one must cost no more. */
const MAX_READ_CHARACTERS = 65_536;

/** Whether the writer says it in their own words: outside quotes, code and what is not shown. In doubt, no. */
export function mentions(text: string, mention: string): boolean {
  const name = mention.replace(/[.]/g, "\\.");
  const before = mention.startsWith("/") ? "^" : String.raw`(?<![^\s(*_,:;（，、：；。])`;
  const said = new RegExp(String.raw`${before}${name}(?![\w/@-]|\.\w)`, "im");
  // The dash keeps a word that is cut short from passing for the name.
  const read = text.length > MAX_READ_CHARACTERS ? `${text.slice(0, MAX_READ_CHARACTERS)}-` : text;
  // Any other space parts words as a comma does, and is no blank to Markdown.
  const lines = withoutSurplusCells(read.replace(/[^\S \t\r\n]/g, ",").split(/\r\n?|\n/));
  // A line that begins with a tag may open a block of HTML, which has no quotes or code. Both readings must hold.
  return [false, true].every((hasHtmlBlocks) => said.test(ownWords(lines, hasHtmlBlocks)));
}

/** A table drops the cells that its header has no column for. */
function withoutSurplusCells(lines: string[]): string[] {
  let columns = Infinity;
  return lines.map((line, at) => {
    if (line.trim() === "") columns = Infinity;
    if (/^[\s|:-]+$/.test(line) && line.includes("-") && lines[at - 1]?.includes("|"))
      columns = Math.min(columns, line.split(/-+/).length - 1);
    const shown = columns + (/^\s*\|/.test(line) ? 1 : 0);
    const cells = line.split(/(?<!\\)\|/);
    return cells.map((cell, index) => (index < shown ? cell : cell.replaceAll("@", "\0"))).join("|");
  });
}

function ownWords(lines: string[], hasHtmlBlocks: boolean): string {
  const kept: string[] = [];
  let fence: string | undefined;
  let margin = 0;
  let isQuoted = false;
  let isHtml = false;
  for (const line of lines) {
    isHtml = hasHtmlBlocks && fence === undefined && line.trim() !== "" && (isHtml || OPENS_BLOCK.test(line));
    if (isHtml) {
      kept.push(line.trim().replace(/[`\\]/g, ","));
      continue;
    }
    const mark = FENCE.exec(line)?.[1];
    const wasFenced = fence !== undefined;
    const indent = line.search(/\S/);
    if (fence === undefined) [fence, margin] = [mark, line.indexOf(mark ?? "")];
    else if (indent !== -1 && indent < margin + 4) {
      const closes = mark?.startsWith(fence) && line.trim() === mark;
      // Out of line with its fence, it depends on the lists around where the code ends.
      if (indent < margin || (closes && !line.startsWith(" ".repeat(margin) + fence))) break;
      if (closes) fence = undefined;
    }
    // A quote goes on until a blank line, also over lines that lack the mark.
    isQuoted = mark === undefined && line.trim() !== "" && (isQuoted || QUOTE.test(line));
    const isIndented = INDENTED.test(line);
    const isApart = wasFenced || mark !== undefined || /^ {0,3}>/.test(line) || (isIndented && !kept.at(-1));
    if (isApart || line.trim() === "") kept.push("");
    // It may be neither a quote nor code, and then its markup can hide the lines after it.
    else kept.push(isQuoted || isIndented ? `\0${line.replaceAll("@", "\0")}` : line.trim());
  }
  return withoutHidden(kept.join("\n").split("\n\n").map(withoutCode).join("\n\n"));
}

/** A span ends at a run of as many backticks as began it. A new line may be a new block, so then none ends it. */
function withoutCode(paragraph: string): string {
  const pieces = paragraph.replaceAll("\\\\", "\0").split(/(`+)/);
  let [words, span] = ["", ""];
  let open: string | undefined;
  for (const [at, piece] of pieces.entries()) {
    if (open !== undefined && piece.includes("\n")) open = "never";
    if (open === piece) [open, span] = [undefined, ""];
    else if (open !== undefined) span += piece;
    else if (at % 2 === 0) words += piece;
    else {
      open = piece.slice(pieces[at - 1]?.endsWith("\\") ? 1 : 0) || undefined;
      words += "\0";
    }
  }
  // One that has not ended may be code or not. So it can open markup that hides later paragraphs, but close no tag.
  return words + span.replace(/@|<(?=\/)/g, "\0").replaceAll("\n", "\n\0");
}
