// What a person is spared of the record until they ask for all. The console bundles this.
import type { Entry } from "../../core/types/entry.ts";

type Seen = Pick<Entry, "kind" | "data">;

/** Shells, the agent's own start, model calls and bookkeeping would drown out the rest of a turn. */
export function isRoutine({ kind, data }: Seen): boolean {
  if (kind === "action")
    return typeof data.rule_id === "string" && /^(built-in|(model|launch|restore)$)/.test(data.rule_id);
  if (kind === "refusal") return data.routine === true;
  if (kind === "claim") return data.type !== "tool_call" && data.type !== "error";
  return kind === "started" || kind === "exit" || (kind === "response" && data.usage !== undefined);
}

/** Across turns, also what decides nothing, and the second copy of what two chains hold. */
export function isRoutineInAudit(entry: Seen & { agent: string | null }): boolean {
  const copies = entry.agent === null ? ["grant"] : ["finding", "prompt", "response", "claim", "sent"];
  return isRoutine(entry) || copies.includes(entry.kind);
}

/** Leaves out what a refusal's summary already says, and the list of rules that is meant for the agent. */
export function shortReason({ brief, reason }: Entry["data"]): string {
  return [brief, reason].find((text) => typeof text === "string") ?? "";
}
