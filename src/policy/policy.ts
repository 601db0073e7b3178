import type { CommandPolicy } from "./commands/exec.ts";
import { bindCommandRule } from "./commands/rule.ts";
import { bindMcpRule, type McpPolicy } from "./mcp.ts";
import type { ModelPolicy } from "./model.ts";
import type { NetworkPolicy } from "./network/request.ts";
import { bindNetworkRule } from "./network/rule.ts";
import type { ChatPolicy } from "./omni.ts";
import type { PeerPolicy } from "./peers.ts";
import type { Scope } from "./scope.ts";
import type { SharePolicy } from "./shares.ts";
import type { ToolName } from "./tools.ts";

/** A trigger's `allow` block, checked, with its placeholders still open. */
export interface Rules
  extends CommandPolicy, NetworkPolicy, ModelPolicy, McpPolicy, ChatPolicy, PeerPolicy, SharePolicy {
  tools: ToolName[];
}

/** What one turn may do. It is plain data, holds no secret, and is stored with the turn. */
export interface Policy extends Rules {
  scope: Scope;
}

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
