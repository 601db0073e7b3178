import { withoutHidden } from "./hidden.ts";

const FENCE = /^[\s*+\d.)-]{0,20}(`{3,}(?=[^`]*$)|~{3,}|>{3,}(?=\s*$))/;
const QUOTE = /^[\s*+\d.)-]{0,20}>/;
/** At the start of a line, or after a list's mark. */
const INDENTED = /^( {4}| {0,3}\t|[\s*+\d.)-]{1,20}( {5}|\s\t|\t\s))/;
/** The most that GitHub takes. Anyone can comment, so a longer one must cost no more. */
const MAX_READ_CHARACTERS = 65_536;

/** Whether the writer says it in their own words: outside quotes, code and what is not shown. In doubt, no. */
export function mentions(text: string, mention: string): boolean {
  const name = mention.replace(/[.]/g, "\\.");
  const before = mention.startsWith("/") ? "^" : String.raw`(?<![^\s(*_,:;])`;
  const said = new RegExp(String.raw`${before}${name}(?![\w/@-]|\.\w)`, "im");
  // The dash keeps a word that is cut short from passing for the name.
  return said.test(
    ownWords(text.length > MAX_READ_CHARACTERS ? `${text.slice(0, MAX_READ_CHARACTERS)}-` : text),
  );
}

function ownWords(text: string): string {
  const kept: string[] = [];
  let fence: string | undefined;
  let margin = 0;
  let isQuoted = false;
  // Any other space parts words as a comma does, and is no blank to Markdown.
  for (const line of text.replace(/[^\S \t\r\n]/g, ",").split(/\r\n?|\n/)) {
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
  let open: string | undefined;
  return paragraph
    .replaceAll("\\\\", "\0")
    .split(/(`+)/)
    .map((piece, at, pieces) => {
      if (open !== undefined && piece.includes("\n")) open = "never";
      if (at % 2 === 0) return open === undefined ? piece : "";
      if (open === undefined) open = piece.slice(pieces[at - 1]?.endsWith("\\") ? 1 : 0) || undefined;
      else if (open === piece) open = undefined;
      return "\0";
    })
    .join("");
}
