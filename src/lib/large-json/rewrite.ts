import { findStructureProblem, writeJson } from "../json.ts";
import type { Steps } from "../slices.ts";
import { isList, type Piece } from "./pieces.ts";
import { membersOf } from "./view.ts";

/** `change` may rewrite keys and single values. What it leaves as it is, is not copied. */
export function* rewrite(pieces: readonly Piece[], change: (json: string) => string): Steps<Piece[]> {
  const result: Piece[] = [];
  const newKeys = new Set<string>();
  for (const piece of pieces) {
    yield;
    const text = change(piece.text);
    const inner = piece.inner && (yield* rewrite(piece.inner, change));
    result.push({ text, members: piece.members, inner, keys: text === piece.text ? piece.keys : undefined });
    if (text === piece.text || isList(pieces)) continue;
    const old = keysIn(piece.text);
    for (const key of keysIn(text)) if (!old.has(key)) newKeys.add(key);
  }
  return newKeys.size > 0 ? yield* withLastOf(newKeys, result) : result;
}

/** Two keys can become one when a secret is taken out. The last value counts, as it does in a small object. */
function* withLastOf(keys: Set<string>, pieces: Piece[]): Steps<Piece[]> {
  const result: Piece[] = [];
  const later = new Set<string>();
  for (const piece of pieces.toReversed()) {
    yield;
    const own = [...keysIn(piece.text)].filter((key) => keys.has(key));
    if (own.some((key) => later.has(key))) {
      const kept = Object.entries(membersOf(piece)).filter(([key]) => !later.has(key));
      if (kept.length > 0) result.push({ text: writeJson(Object.fromEntries(kept)), members: kept.length });
    } else result.push(piece);
    for (const key of own) later.add(key);
  }
  return result.reverse();
}

function keysIn(object: string): Set<string> {
  const keys = new Set<string>();
  findStructureProblem(object, { values: Infinity }, keys);
  return keys;
}
