import { bindMcpRule } from "../../plugins/tools/mcp/policy.ts";
import type { Policy, Rules } from "../types/policy.ts";
import type { Scope } from "../types/scope.ts";
import { bindCommandRule } from "./commands/rule.ts";
import { bindNetworkRule } from "./network/rule.ts";

export const NO_RULES: Rules = { tools: [], commands: [], builtIn: [], network: [], mcp: [] };

/** A rule that needs a value which the scope lacks, or which is unfit for its place, is left out. */
export function bindPolicy(rules: Rules, scope: Scope): Policy {
  return {
    ...rules,
    scope,
    commands: rules.commands.flatMap((rule) => bindCommandRule(rule, scope) ?? []),
    network: rules.network.flatMap((rule) => bindNetworkRule(rule, scope) ?? []),
    mcp: rules.mcp.flatMap((rule) => bindMcpRule(rule, scope) ?? []),
  };
}
