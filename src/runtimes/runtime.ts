import type { Agent } from "../config/config.ts";
import type { Json } from "../lib/json.ts";
import type { Result } from "../lib/result.ts";
import type { ToolName } from "../policy/tools.ts";

/** What an agent CLI says that it did, in one shape for all. It is recorded as a claim, not a fact. */
export type AgentEvent =
  | { type: "start"; model: string | null; tools: string[] }
  | { type: "text"; text: string }
  | { type: "tool_call"; id: string; tool: string; input: Json }
  | { type: "tool_result"; id: string; output: string; error: boolean }
  | { type: "usage"; input_tokens: number; output_tokens: number; cost_usd: number | null }
  | { type: "error"; message: string };

export interface LaunchInput {
  agent: Agent;
  tools: readonly ToolName[];
  prompt: string;
  /** The agent's own, then what its policy allows. The same text is in INSTRUCTIONS_FILE. */
  instructions: string;
  /** What stands in for the model's key. */
  decoy: string;
  /** Set when the conversation has a transcript, whose files are already in place. */
  session?: string;
  /** By name. */
  mcpServers: Readonly<Record<string, string>>;
}

export interface AgentResult {
  /** Why the turn failed. A CLI can fail and still exit 0. */
  failure?: string;
  reply?: string;
  costUsd?: number;
  /** What to resume by. Absent when the CLI began no conversation, or could not resume one. */
  session?: string;
}

/** One run of an agent. */
export interface Launch {
  argv: string[];
  env: Record<string, string>;
  /** Read-only, unless they lie in a writable folder. */
  files?: Record<string, string>;
  stdin: string;
  /** Takes the next piece of stdout. */
  read(bytes: Buffer): AgentEvent[];
  finish(exitCode: number): AgentResult;
  /** The only files that outlive the turn: those under `folder` that `keep` accepts. */
  transcript?: { folder: string; keep(path: string): boolean };
}

export interface CliInstall {
  /** The native program. */
  file: string;
  /** A folder around it that must be mounted whole. */
  folder?: string;
  /** Its own other programs, which start with no rule. */
  helpers?: string[];
}

export interface Runtime {
  /** For an agent CLI; absent for `command`. */
  cli?: {
    name: string;
    /** Where people usually keep its key. */
    keyVariable: string;
    /** From the real path that `binary` leads to, which may be an npm launcher. */
    locate(path: string): Result<CliInstall>;
  };
  modelDefaults(model: { name?: string; url?: string }): Result<{ url: string }>;
  /** The names under which the CLI declares these tools to the model API. Null allows any. */
  declaredTools(tools: readonly ToolName[], mcpServers: readonly string[]): string[] | null;
  launch(input: LaunchInput): Launch;
}
