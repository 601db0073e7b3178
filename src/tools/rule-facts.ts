import type { McpRule } from "../policy/mcp.ts";
import type { NetworkRule } from "../policy/network/rule.ts";
import { placeholdersInShape } from "../policy/shape.ts";
import { placeholdersIn } from "../policy/template.ts";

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
