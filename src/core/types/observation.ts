import type { JsonObject } from "../../lib/json.ts";

/** The ways in which a turn could change a later one or see the host's state, in the order in which they refuse. */
export const CAPABILITIES = [
  "agent_authored_tools",
  "tool_module",
  "read_write_mount",
  "host_state_mount",
  "self_rebuilding_harness",
  "harness_module",
  "installed_tools",
  "unsandboxed_provider",
] as const;

export type Capability = {
  token: (typeof CAPABILITIES)[number];
  detail: string;
  fix: string;
  /** It would let the turn write its own grants or read the host's secrets, so no grant covers it. */
  final?: true;
};

/** The agent as it is right now. */
export type Observation = {
  capabilities: Capability[];
  /** Worth knowing, and no reason to refuse. */
  notes: string[];
  /** All that was read. A grant is bound to it. */
  facts: JsonObject;
};

export type GateMode = "refuse" | "ask";

export type GateVerdict =
  | { kind: "admit" }
  | { kind: "ask" | "refuse"; code: Capability["token"] | "agent_unreadable"; reason: string };

export interface GateReport {
  agent: string;
  /** Null when the agent was read on its own. */
  trigger: string | null;
  verdict: GateVerdict;
  /** Null when the agent could not be read. */
  observed: Observation | null;
}
