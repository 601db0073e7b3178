import type { Refusal } from "../types/rule.ts";

/** The `brief` of an action that no rule covers. */
export const UNCOVERED = "no rule allows it";

export function refuse(code: string, reason: string, brief?: string): Refusal {
  return { kind: "refuse", code, reason, ...(brief !== undefined && { brief }) };
}
