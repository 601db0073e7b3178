import { type ExactNumber, fitsDouble, numberKey } from "../../lib/exact-number.ts";
import { isJsonObject, isNumber, type Json, writeJson } from "../../lib/json.ts";
import { clip, list, quote } from "../../lib/text.ts";
import type { Scope } from "../types/scope.ts";
import type { Choice, ObjectShape, Scalar, Shape, ShapeInput } from "../types/shape.ts";
import { fill, mapAll, placeholdersIn } from "./template.ts";

export function objectShape(input: Readonly<Record<string, ShapeInput>>): ObjectShape {
  return { kind: "object", keys: Object.entries(input).map(([name, value]) => [name, shapeOf(value)]) };
}

function shapeOf(input: ShapeInput): Shape {
  if (input === "*") return { kind: "any" };
  if (Array.isArray(input)) return choiceOf(input);
  return typeof input === "object" && input !== null ? objectShape(input) : choiceOf([input]);
}

function choiceOf(values: Scalar[]): Choice {
  const numbers = values
    .filter((value) => typeof value === "string" && numberKey(value) !== undefined && fitsDouble(value))
    .filter((value) => String(Number(value)) !== value)
    .map(Number);
  return { kind: "one_of", values, ...(numbers.length > 0 && { numbers }) };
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
    return values && [name, { ...inner, values }];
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
    if (
      [...shape.values, ...(typeof value === "number" ? (shape.numbers ?? []) : [])].some((expected) =>
        isSame(expected, value),
      )
    )
      return undefined;
    const found = value === undefined ? "is missing" : `is ${clip(writeJson(value), 80)}`;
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
  const isTextual = (value: Json | undefined): value is string | number | ExactNumber =>
    typeof value === "string" || isNumber(value);
  if (!isTextual(expected) || !isTextual(actual)) return expected === actual;
  // It was sent with an exponent, and servers disagree on its last digits.
  if (typeof actual === "number" && Math.abs(actual) > Number.MAX_SAFE_INTEGER) return false;
  return String(expected) === String(actual);
}

export function describeShape(shape: Shape): string {
  if (shape.kind === "any") return "any";
  if (shape.kind === "one_of") return shape.values.map((value) => JSON.stringify(value)).join(" or ");
  return `{${shape.keys.map(([name, inner]) => `${name}: ${describeShape(inner)}`).join(", ")}}`;
}
