// Cuts a large JSON text into small ones. It only finds the places, and each piece is judged by itself.
import { closingQuote, MAX_JSON_DEPTH, MAX_JSON_VALUES, NOT_JSON, TOO_DEEP, TOO_MANY } from "../json.ts";
import { fail, ok, type Result } from "../result.ts";
import type { Steps } from "../slices.ts";

/** A longer text is read in pieces. As objects it could take 40 times its size, and seconds to build. */
export const LARGE_JSON_LENGTH = 128 * 1024;
const PIECE_LENGTH = 8 * 1024;

/** Some neighbouring members of one list or object. */
export interface Piece {
  /** With the brackets around them, so it is JSON by itself. */
  text: string;
  members: number;
  /** The value of its one member, if that was cut up too. `text` has `[]` in its place. */
  inner?: Piece[];
  /** The hashes of an object's keys, once they are known. */
  keys?: Int32Array;
}

interface Container {
  start: number;
  pieces: Piece[];
  /** Where the next piece starts, and where the member that is being passed does. */
  piece: number;
  member: number;
  /** How many lie between the two. */
  members: number;
  inner?: { start: number; end: number; pieces: Piece[] };
}

const [QUOTE, COMMA, LIST, END_LIST, OBJECT, END_OBJECT] = Buffer.from('",[]{}');

/** The one piece of a list that holds the value. The text is valid if all pieces are, with their `members`. */
export function* cut(json: string, pieceLength = PIECE_LENGTH): Steps<Result<Piece>> {
  const containerAt = (start: number): Container => ({
    start,
    pieces: [],
    piece: start + 1,
    member: start + 1,
    members: 0,
  });
  const outer: Container[] = [];
  let open = containerAt(-1);
  let values = 0;

  for (let at = 0, pause = 0; at < json.length; at++) {
    if (at > pause) {
      pause = at + PIECE_LENGTH;
      yield;
    }
    const char = json.charCodeAt(at);
    if (char === QUOTE) at = closingQuote(json, at);
    else if (char === LIST || char === OBJECT) {
      if (++values > MAX_JSON_VALUES) return fail(TOO_MANY);
      if (outer.push(open) > MAX_JSON_DEPTH) return fail(TOO_DEEP);
      open = containerAt(at);
    } else if (char === COMMA) {
      if (++values > MAX_JSON_VALUES) return fail(TOO_MANY);
      if (outer.length === 0) return fail(`${NOT_JSON} (at character ${at})`);
      endMember(json, open, at, at - open.piece > pieceLength);
    } else if (char === END_LIST || char === END_OBJECT) {
      const { start, pieces, inner } = open;
      const parent = outer.pop();
      if (!parent || parent.inner || json[start] !== (char === END_LIST ? "[" : "{"))
        return fail(`${NOT_JSON} (at character ${at})`);
      if (inner || (at - start > pieceLength && /\S/.test(json.slice(start + 1, at)))) {
        endMember(json, open, at, true);
        parent.inner = { start, end: at + 1, pieces };
      }
      open = parent;
    }
  }
  endMember(json, open, json.length, true);
  const [whole] = open.pieces;
  return whole && outer.length === 0 ? ok(whole) : fail(`${NOT_JSON} (it is cut short)`);
}

function endMember(json: string, open: Container, end: number, endsPiece: boolean): void {
  const { start, pieces, piece, member, members, inner } = open;
  const closed = (text: string): string => (json[start] === "{" ? `{${text}}` : `[${text}]`);
  [open.member, open.members, open.inner] = [end + 1, members + 1, undefined];
  if (inner) {
    if (members > 0) pieces.push({ text: closed(json.slice(piece, member - 1)), members });
    const text = closed(`${json.slice(member, inner.start)}[]${json.slice(inner.end, end)}`);
    pieces.push({ text, members: 1, inner: inner.pieces });
  } else if (endsPiece) pieces.push({ text: closed(json.slice(piece, end)), members: members + 1 });
  else return;
  [open.piece, open.members] = [end + 1, 0];
}

/** The text of a list or an object. Its pieces must be as `writeJson` writes them, with no spaces. */
export function join(pieces: readonly Piece[]): string {
  return partsOf(pieces).join("");
}

function partsOf(pieces: readonly Piece[]): string[] {
  const parts = pieces.flatMap(({ text, inner }) =>
    inner ? [",", text.slice(1, -"[]}".length), ...partsOf(inner)] : [",", text.slice(1, -1)],
  );
  return isList(pieces) ? ["[", ...parts.slice(1), "]"] : ["{", ...parts.slice(1), "}"];
}

export function isList(pieces: readonly Piece[]): boolean {
  return pieces[0]?.text.startsWith("[") === true;
}
