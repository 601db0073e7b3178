import type { Turn } from "../types/turn.ts";

/** Who a turn acts as: `AGENT`, or `AGENT@AUDIENCE`. */
export function partyOf({ agent, audience }: Pick<Turn, "agent" | "audience">): string {
  return audience.name === "" ? agent : `${agent}@${audience.name}`;
}

/** An agent's name holds no `@`. */
export function agentOf(party: string): string {
  return party.split("@", 1)[0] ?? party;
}
