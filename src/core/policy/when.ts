import { numberKey } from "../../lib/exact-number.ts";
import { isNumber, type Json, pick, scalarText } from "../../lib/json.ts";
import { list, quote } from "../../lib/text.ts";
import type { Condition } from "../types/scope.ts";

/** Says why an event is not for this trigger, or returns undefined when it is. */
export function firstMismatch(conditions: readonly Condition[], payload: Json): string | undefined {
  for (const { path, values, negated } of conditions) {
    const actual = pick(payload, path);
    const text = scalarText(actual);
    const key = isNumber(actual) ? numberKey(String(actual)) : undefined;
    const isListed = values.some(
      (value) => value === text || (key !== undefined && key === numberKey(value)),
    );
    if (isListed !== negated) continue;
    const found =
      text === undefined ? (actual === undefined ? "missing" : "not a single value") : quote(text);
    return `${path} is ${found}, and \`when\` ${negated ? "leaves that out" : `wants ${list(values)}`}.`;
  }
  return undefined;
}
