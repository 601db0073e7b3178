import { isJsonObject, type Json } from "../lib/json.ts";
import { clip, list, quote } from "../lib/text.ts";
import type { Scope } from "./scope.ts";
import { fill, mapAll, placeholdersIn } from "./template.ts";

type Scalar = string | number | boolean | null;

/** What a query, a JSON body or a tool's arguments may hold. */
export type Shape = { kind: "any" } | { kind: "one_of"; values: Scalar[] } | ObjectShape;
export type ObjectShape = { kind: "object"; keys: [name: string, shape: Shape][] };

/** `"*"` is any value, a list is a choice, an object is a nested shape, and all else is literal. */
export type ShapeInput = Scalar | Scalar[] | { [key: string]: ShapeInput };

export function objectShape(input: Readonly<Record<string, ShapeInput>>): ObjectShape {
  return { kind: "object", keys: Object.entries(input).map(([name, value]) => [name, shapeOf(value)]) };
}

function shapeOf(input: ShapeInput): Shape {
  if (input === "*") return { kind: "any" };
  if (Array.isArray(input)) return { kind: "one_of", values: input };
  return typeof input === "object" && input !== null
    ? objectShape(input)
    : { kind: "one_of", values: [input] };
}

export function placeholdersInShape(shape: Shape): string[] {
  if (shape.kind === "any") return [];
  if (shape.kind === "object") return shape.keys.flatMap(([, inner]) => placeholdersInShape(inner));
  return shape.values.flatMap((value) => (typeof value === "string" ? placeholdersIn(value) : []));
}

export function bindShape(shape: ObjectShape, scope: Scope): ObjectShape | undefined {
  const keys = mapAll(shape.keys, ([name, inner]): [string, Shape] | undefined => {
    if (inner.kind === "any") return [name, inner];
    if (inner.kind === "object") {
      const nested = bindShape(inner, scope);
      return nested && [name, nested];
    }
    const values = mapAll(inner.values, (value) => (typeof value === "string" ? fill(value, scope) : value));
    return values && [name, { kind: "one_of", values }];
  });
  return keys && { kind: "object", keys };
}

/**
 * Says how a value breaks a shape, or returns undefined when it fits. A pinned key must be there,
 * since leaving out a filter asks for everything. Keys compare exactly, so `Event` cannot ride
 * along beside `event` to a server that ignores case.
 */
export function shapeMismatch(shape: Shape, value: Json | undefined, place = ""): string | undefined {
  if (shape.kind === "any") return undefined;
  const name = place === "" ? "it" : quote(place);
  if (shape.kind === "one_of") {
    if (shape.values.some((expected) => isSame(expected, value))) return undefined;
    const found = value === undefined ? "is missing" : `is ${clip(JSON.stringify(value), 80)}`;
    return `${name} ${found}, and must be ${shape.values.map((one) => JSON.stringify(one)).join(" or ")}`;
  }
  if (value !== undefined && !isJsonObject(value)) return `${name} must be an object`;
  const object = value ?? {};
  const names = shape.keys.map(([key]) => key);
  const inside = (key: string): string => (place === "" ? key : `${place}.${key}`);
  const unlisted = Object.keys(object).find((key) => !names.includes(key));
  if (unlisted !== undefined)
    return `the key ${quote(inside(unlisted))} is not listed (listed: ${list(names) || "none"})`;
  return shape.keys
    .map(([key, inner]) =>
      shapeMismatch(inner, Object.hasOwn(object, key) ? object[key] : undefined, inside(key)),
    )
    .find((mismatch) => mismatch !== undefined);
}

/** A query has only text, and a filled-in scope value is text, so 17 and "17" are the same. */
function isSame(expected: Scalar, actual: Json | undefined): boolean {
  // To many servers the text "false" is true.
  const isTextual = (value: unknown): value is string | number =>
    typeof value === "string" || typeof value === "number";
  if (!isTextual(expected) || !isTextual(actual)) return expected === actual;
  // Parsing rounded this number, and the server may read the digits that were sent.
  if (typeof actual === "number" && Math.abs(actual) > Number.MAX_SAFE_INTEGER) return false;
  return String(expected) === String(actual);
}

export function describeShape(shape: Shape): string {
  if (shape.kind === "any") return "any";
  if (shape.kind === "one_of") return shape.values.map((value) => JSON.stringify(value)).join(" or ");
  return `{${shape.keys.map(([name, inner]) => `${name}: ${describeShape(inner)}`).join(", ")}}`;
}
