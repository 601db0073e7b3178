import type { ChatPolicy } from "../../plugins/chats/omni/policy.ts";
import type { McpPolicy } from "../../plugins/tools/mcp/policy.ts";
import type { ModelPolicy } from "../../plugins/tools/model/policy.ts";
import type { PeerPolicy } from "../../plugins/tools/peers/policy.ts";
import type { SharePolicy } from "../../plugins/tools/shares/policy.ts";
import type { CommandRule } from "./exec.ts";
import type { NetworkRule } from "./request.ts";
import type { Scope } from "./scope.ts";

/** One set of names for `allow.tools`. Each runtime maps them to its own. */
export const TOOL_NAMES = ["Bash", "Read", "Write", "Edit", "Glob", "Grep", "WebFetch", "WebSearch"] as const;

export type ToolName = (typeof TOOL_NAMES)[number];

export interface CommandPolicy {
  /** From the trigger's `allow.commands`. */
  commands: CommandRule[];
  /** What starts with no rule: shells, the runtime's own programs, and allowed programs' helpers. */
  builtIn: CommandRule[];
}

export interface NetworkPolicy {
  network: NetworkRule[];
}

/** A trigger's `allow` block, checked, with its placeholders still open. */
export interface Rules
  extends CommandPolicy, NetworkPolicy, ModelPolicy, McpPolicy, ChatPolicy, PeerPolicy, SharePolicy {
  tools: ToolName[];
}

/** What one turn may do. It is plain data, holds no secret, and is stored with the turn. */
export interface Policy extends Rules {
  scope: Scope;
}
