import type { JsonObject } from "../lib/json.ts";
import type { Result } from "../lib/result.ts";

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

export function judge(reading: Result<Observation>, mode: GateMode): GateVerdict {
  if (!reading.ok)
    return { kind: "refuse", code: "agent_unreadable", reason: `agent_unreadable: ${reading.reason}` };
  const found = reading.value.capabilities.toSorted(
    (a, b) => CAPABILITIES.indexOf(a.token) - CAPABILITIES.indexOf(b.token),
  );
  if (!found[0]) return { kind: "admit" };
  const grantable = found.every(({ final }) => !final);
  const reasons = found.map(({ token, detail, fix }) => `${token}: ${detail} ${fix}`);
  if (grantable && mode === "refuse") reasons.push("To grant one turn at a time, set `gate: ask`.");
  return { kind: grantable ? mode : "refuse", code: found[0].token, reason: reasons.join(" ") };
}
