import type { Result } from "../../../lib/result.ts";
import { CAPABILITIES, type GateMode, type GateVerdict, type Observation } from "../../types/observation.ts";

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
