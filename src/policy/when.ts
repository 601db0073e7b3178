import { type Json, pick } from "../lib/json.ts";
import { list, quote } from "../lib/text.ts";

export interface Condition {
  path: string;
  /** Compared as text, so that `17` and `"17"` are the same. */
  values: string[];
  negated: boolean;
}

/** Says why an event is not for this trigger, or returns undefined when it is. */
export function firstMismatch(conditions: readonly Condition[], payload: Json): string | undefined {
  for (const { path, values, negated } of conditions) {
    const actual = pick(payload, path);
    const text =
      actual === undefined || (actual !== null && typeof actual === "object") ? undefined : String(actual);
    if ((text !== undefined && values.includes(text)) !== negated) continue;
    const found =
      text === undefined ? (actual === undefined ? "missing" : "not a single value") : quote(text);
    return `${path} is ${found}, and \`when\` ${negated ? "leaves that out" : `wants ${list(values)}`}.`;
  }
  return undefined;
}
