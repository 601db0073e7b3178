import { placeholdersInShape } from "../../core/policy/shape.ts";
import { placeholdersIn } from "../../core/policy/template.ts";
import type { NetworkRule } from "../../core/types/request.ts";
import type { McpRule } from "../../plugins/tools/mcp/policy.ts";

export type OutsideRule = NetworkRule | McpRule;

/** As at the door, an MCP tool counts as a write unless the config says otherwise. */
export function mayWrite(rule: OutsideRule): boolean {
  if (rule.readOnly) return false;
  return "server" in rule
    ? rule.feature === "tool"
    : rule.methods.some((method) => !["GET", "HEAD", "OPTIONS"].includes(method));
}

/** The scope values that tie a rule to one event. */
export function scopeOfRule(rule: OutsideRule): string[] {
  const shapes = "server" in rule ? [rule.args] : [rule.query, rule.json];
  return [
    ...placeholdersIn(rule.text),
    ...shapes.flatMap((shape) => (shape ? placeholdersInShape(shape) : [])),
  ];
}
