// Forges search the rendered text for mentions, addresses and the like, after escapes are undone. Only
// code is left alone by all of them, so that is what such a word becomes.
import { blot } from "./characters.ts";
import { type Home, leadsHome } from "./links.ts";

/** `markup` is written as it is. */
export type Piece = { kind: "text" | "code" | "markup"; value: string };

const ACTIVE = new RegExp(
  [
    /@/, // a mention, an email address, or a commit of another repository
    /:\/\/|www\.|\b(mailto|xmpp|magnet|tel|sms):./,
    /[#!]\d|\bgh-\d/, // Any reference, since each forge's closing keywords can be configured.
    /\$/, // Math can hide text.
    /\[\[/, // Gitea's short links, which can be images
  ]
    .map(({ source }) => source)
    .join("|"),
  "i",
);

/** Splits text into what is harmless, what must be code, and links that may stay. */
export function piecesOf(text: string, home: Home | undefined): Piece[] {
  const pieces: Piece[] = [];
  let taken = 0;
  for (const { 0: run, index } of text.matchAll(/[!-~]+/g)) {
    if (!ACTIVE.test(run)) continue;
    const [start, end] = boundsOfWord(run);
    const word = run.slice(start, end);
    pieces.push(
      { kind: "text", value: text.slice(taken, index + start) },
      leadsHome(word, home) ? { kind: "markup", value: `<${word}>` } : { kind: "code", value: word },
    );
    taken = index + end;
  }
  return [...pieces, { kind: "text", value: text.slice(taken) }];
}

/** A title is one line, in which forges read code, mentions and references but undo no escape. */
export function inertTitle(title: string): string {
  return blot(title)
    .replaceAll("`", "'")
    .trim()
    .split(/\s+/)
    .map((word, index) =>
      ACTIVE.test(word) || /[<[\\]|&[#\w]/.test(word) || (index === 0 && word.startsWith("/"))
        ? `\`${word}\``
        : word,
    )
    .join(" ");
}

/** The sentence's own punctuation stays outside, but a call keeps its closing bracket. */
function boundsOfWord(run: string): [start: number, end: number] {
  const start = run.search(/[^("']/);
  const end = run.search(/[^.,:;!?)"'][.,:;!?)"']*$/) + 1;
  const closing = /[("']/.test(run.slice(start, end)) ? run.slice(end).search(/[^)"']|$/) : 0;
  return [start, end + closing];
}

/** Not backslashes: `\[` and `\(` start math on Gitea, and parsers differ over a backtick after one. */
const ENTITIES: Record<string, string> = {
  "\\": "&bsol;",
  "`": "&grave;",
  "[": "&lsqb;",
  "]": "&rsqb;",
  "<": "&lt;",
  "&": "&amp;",
};
const SPECIAL = /[\\`[\]*~|]|<(?! )|&(?=[#\w]+;)|(?<![a-z\d])_|_(?![a-z\d])/gi;
/** `a[0]`, a task's `[x]` and an alert's `[!NOTE]`. No link is ever defined, so these cannot be one. */
const BRACKETED = /(\[[\p{L}\d !.,-]*\](?![(:]))/u;

export function escapeText(text: string): string {
  return text.replace(SPECIAL, (char) => ENTITIES[char] ?? `\\${char}`);
}

/** As `escapeText`, for text outside a link, where plain brackets can stay. */
export function escapeProse(text: string): string {
  return text
    .split(BRACKETED)
    .map((part, index) => (index % 2 === 1 ? part : escapeText(part)))
    .join("");
}
