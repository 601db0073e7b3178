// `parseJson` and `readJson` for a large text: the same value, without the objects, and without one long wait.
import { findStructureProblem, type Json, NOT_JSON, parseJson, readJson, repeatsKey } from "../json.ts";
import { fail, ok, type Result } from "../result.ts";
import { atOnce, type Steps } from "../slices.ts";
import { cut, isList, join, LARGE_JSON_LENGTH, type Piece } from "./pieces.ts";
import { rewrite } from "./rewrite.ts";
import { tidy } from "./tidy.ts";
import { hashOf, membersOf, piecesOf, pieceWith, textOf, viewOf } from "./view.ts";

/** Takes and refuses what `parseJson` does. */
export function* parseLarge(json: string, pieceLength?: number): Steps<Result<Json>> {
  const whole = yield* cut(json, pieceLength);
  if (!whole.ok) return whole;
  if (!whole.value.inner) return parseJson(json);
  const problem = yield* check([whole.value]);
  return problem === undefined ? ok(valueIn(whole.value)) : fail(problem);
}

/** Checks each piece, and leaves it as `writeJson` writes it. */
function* check(pieces: Piece[]): Steps<string | undefined> {
  const hashes = new HashSet(isList(pieces) ? 0 : pieces.reduce((sum, { members }) => sum + members, 0));
  for (const [index, piece] of pieces.entries()) {
    yield;
    const own = new Set<string>();
    try {
      const problem = findStructureProblem(piece.text, { values: Infinity }, own);
      if (problem !== undefined) return problem;
      piece.text = tidy(piece.text);
    } catch {
      return NOT_JSON;
    }
    // A comma too many.
    if (piece.text.length === 2) return NOT_JSON;
    if (!isList(pieces)) {
      const keys = [...own];
      const repeated = keys.find((key) => !hashes.add(hashOf(key)) && pieceWith(pieces.slice(0, index), key));
      if (repeated !== undefined) return repeatsKey(repeated);
      piece.keys = new Int32Array(keys.map(hashOf));
    }
    const problem = piece.inner && (yield* check(piece.inner));
    if (problem !== undefined) return problem;
  }
  return undefined;
}

/** A Set of a million takes 40 MB, and stops everything each time that it grows. No hash is 0. */
class HashSet {
  readonly #slots: Int32Array;

  constructor(most: number) {
    this.#slots = new Int32Array(2 * most + 1);
  }

  /** False if it was there. */
  add(hash: number): boolean {
    let at = (hash >>> 0) % this.#slots.length;
    for (; this.#slots[at] !== 0; at = (at + 1) % this.#slots.length)
      if (this.#slots[at] === hash) return false;
    this.#slots[at] = hash;
    return true;
  }
}

function valueIn(whole: Piece): Json {
  return membersOf(whole)[0] ?? null;
}

/** `readJson` for a text that `writeJson` wrote, such as a stored event. */
export function readWritten(json: string): Json {
  const whole = json.length > LARGE_JSON_LENGTH ? atOnce(cut(json)) : undefined;
  return whole?.ok ? valueIn(whole.value) : readJson(json);
}

/** Passes a text that `writeJson` wrote through `change`, a piece at a time. */
export function* rewriteText(json: string, change: (json: string) => string): Steps<string> {
  const whole = yield* cut(json);
  if (!whole.ok || !whole.value.inner) return change(json);
  let isChanged = false;
  const pieces = yield* rewrite(whole.value.inner, (text) => {
    const changed = change(text);
    isChanged ||= changed !== text;
    return changed;
  });
  return isChanged ? join(pieces) : json;
}

/** The same for a value. */
export function* rewriteValue(value: Json, change: (json: string) => string): Steps<Json> {
  const pieces = piecesOf(value);
  return pieces ? viewOf(yield* rewrite(pieces, change)) : readJson(change(textOf(value)));
}
