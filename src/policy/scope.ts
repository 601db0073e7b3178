import { type Json, pick } from "../lib/json.ts";
import { fail, ok, type Result } from "../lib/result.ts";
import { inertLine, list, quote } from "../lib/text.ts";

export type ScopeValue = string | number;
/** Typed values pinned from a verified event. An optional one that is absent has no key. */
export type Scope = Readonly<Record<string, ScopeValue>>;

export const MAX_SCOPE_LENGTH = 256;

export interface ScopeType {
  type: "integer" | "string";
  /** Must match the whole value. */
  pattern?: string;
  oneOf?: string[];
  optional: boolean;
}

export interface ScopeField extends ScopeType {
  name: string;
  /** A dotted path into the payload. */
  from: string;
}

export function pinScope(fields: readonly ScopeField[], payload: Json): Result<Scope> {
  const scope: Record<string, ScopeValue> = {};
  for (const field of fields) {
    const value = readScopeValue(field, pick(payload, field.from));
    if (!value.ok) return fail(`Scope "${field.name}" comes from ${field.from}, which ${value.reason}.`);
    if (value.value !== undefined) scope[field.name] = value.value;
  }
  return ok(scope);
}

/** A reason reads on from "... which". */
export function readScopeValue(type: ScopeType, value: Json | undefined): Result<ScopeValue | undefined> {
  if (value === undefined || value === null) return type.optional ? ok(undefined) : fail("is missing");
  if (typeof value === "object")
    return fail(`is ${Array.isArray(value) ? "a list" : "an object"}, not a single value`);
  const text = String(value);
  const shown = typeof value === "string" ? quote(value) : text;

  // Past 2^53 the parser has already rounded, and the value would name something else.
  if (typeof value === "number" && !Number.isSafeInteger(value))
    return fail(`is ${shown}, not an exact whole number`);
  if (type.type === "integer" && !(/^(0|[1-9]\d*)$/.test(text) && Number.isSafeInteger(Number(text)))) {
    return fail(`is ${shown}, not a whole number from 0 up`);
  }
  if (text === "") return fail("is empty");
  if (text.length > MAX_SCOPE_LENGTH) return fail(`is longer than ${MAX_SCOPE_LENGTH} characters`);
  if (inertLine(text) !== text || /[\p{Surrogate}\ufffd]/u.test(text))
    return fail("holds a control or invalid character");
  if (type.oneOf && !type.oneOf.includes(text)) return fail(`is ${shown}, not one of ${list(type.oneOf)}`);
  if (type.pattern !== undefined && !wholeMatch(type.pattern).test(text)) {
    return fail(`is ${shown}, and does not match ${type.pattern}`);
  }
  return ok(type.type === "integer" ? Number(text) : text);
}

/** Throws on a bad pattern, which includes one that would close the group around it. */
export function wholeMatch(pattern: string): RegExp {
  return new RegExp(`^(?:${new RegExp(pattern).source})$`);
}

export function describeScope(scope: Scope): string {
  return Object.entries(scope)
    .map(([name, value]) => `${name}=${value}`)
    .join(" ");
}
