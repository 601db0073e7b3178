// A large list or object that stays text. It reads like any other, and parses only the piece that is asked for.
import { randomInt } from "node:crypto";
import { type Json, type JsonObject, readJson, writeJson } from "../json.ts";
import { isList, join, type Piece } from "./pieces.ts";

const views = new WeakMap<object, readonly Piece[]>();
/** So that no sender can choose keys with one hash. */
const SEED = randomInt(2 ** 31);

export function hashOf(key: string): number {
  let hash = SEED;
  for (let at = 0; at < key.length; at++) {
    hash = Math.imul(hash ^ key.charCodeAt(at), 0x5bd1e995);
    hash ^= hash >>> 15;
  }
  return hash || 1;
}

/** Undefined for an ordinary value. */
export function piecesOf(value: Json): readonly Piece[] | undefined {
  return typeof value === "object" && value !== null ? views.get(value) : undefined;
}

/** The members of a piece. A list is read by its keys too. */
export function membersOf({ text, inner }: Piece): JsonObject {
  const members = readJson(text) as JsonObject;
  if (inner) for (const key of Object.keys(members)) members[key] = viewOf(inner);
  return members;
}

export function pieceWith(pieces: readonly Piece[], key: string, read = membersOf): Piece | undefined {
  const [hash, written] = [hashOf(key), `${JSON.stringify(key)}:`];
  return pieces.findLast(
    (piece) =>
      (piece.keys?.includes(hash) ?? piece.text.includes(written)) && Object.hasOwn(read(piece), key),
  );
}

/** It cannot be changed. To list its keys, or to spread it, parses all of it at once. */
export function viewOf(pieces: readonly Piece[]): Json {
  let last: { piece: Piece; members: JsonObject } | undefined;
  const read = (piece: Piece): JsonObject =>
    (last = last?.piece === piece ? last : { piece, members: membersOf(piece) }).members;
  let [length, at] = [0, 0];
  const starts = pieces.map(({ members }) => (length += members) - members);
  let listed: Map<string, Piece> | undefined;

  function own(key: string | symbol): Json | undefined {
    if (typeof key === "symbol") return undefined;
    if (!isList(pieces)) {
      const piece = listed ? listed.get(key) : pieceWith(pieces, key, read);
      return piece && read(piece)[key];
    }
    if (key === "length") return length;
    if (!/^(0|[1-9]\d{0,9})$/.test(key)) return undefined;
    const index = Number(key);
    // A list is mostly read in order, so the search starts where the last one ended.
    while (at > 0 && index < (starts[at] ?? 0)) at--;
    while (index >= (starts[at + 1] ?? Infinity)) at++;
    const piece = pieces[at];
    return piece && read(piece)[index - (starts[at] ?? 0)];
  }

  const view = new Proxy<Json & object>(isList(pieces) ? [] : {}, {
    get(target, key): unknown {
      const value = own(key);
      return value === undefined ? Reflect.get(target, key) : value;
    },
    has: (target, key) => own(key) !== undefined || key in target,
    getOwnPropertyDescriptor(target, key) {
      const value = own(key);
      const isLength = Object.hasOwn(target, key);
      if (value === undefined) return undefined;
      return { value, writable: true, enumerable: !isLength, configurable: !isLength };
    },
    ownKeys() {
      if (isList(pieces)) return [...Array.from({ length }, (_, index) => String(index)), "length"];
      listed ??= new Map(pieces.flatMap((piece) => Object.keys(read(piece)).map((key) => [key, piece])));
      return [...listed.keys()];
    },
    defineProperty: () => false,
    deleteProperty: () => false,
  });
  views.set(view, pieces);
  return view;
}

/** `writeJson`, for a value that may be large. */
export function textOf(value: Json): string {
  const pieces = piecesOf(value);
  return pieces ? join(pieces) : writeJson(value);
}

/** A copy of an object that may be large, with one key set, or removed if `value` is undefined. */
export function withKey(object: JsonObject, key: string, value: Json | undefined): JsonObject {
  const changed = (members: JsonObject): JsonObject => {
    const copy = { ...members, [key]: value ?? null };
    if (value === undefined) delete copy[key];
    return copy;
  };
  const pieces = piecesOf(object);
  if (!pieces) return changed(object);
  const old = pieceWith(pieces, key);
  const members = changed(old && !old.inner ? membersOf(old) : {});
  const piece = { text: writeJson(members), members: Object.keys(members).length };
  const all = old ? pieces.map((one) => (one === old ? piece : one)) : [...pieces, piece];
  const filled = all.filter((one) => one.members > 0);
  return viewOf(filled) as JsonObject;
}
