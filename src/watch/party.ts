import type { Turn } from "../turns/turn.ts";

/**
 * Who a turn acts as: `AGENT`, or `AGENT@INSTANCE/CHAT` for a chat. A turn that a peer started stays
 * in the chat of `origin.party`, the party that began the chain.
 */
export function partyOf({ agent, origin, scope }: Pick<Turn, "agent" | "origin" | "scope">): string {
  if (origin.source === "omni") return `${agent}@${String(scope.instance)}/${String(scope.chat)}`;
  const first = typeof origin.party === "string" ? origin.party : "";
  return agent + first.slice(agentOf(first).length);
}

/** An agent's name holds no `@`. */
export function agentOf(party: string): string {
  return party.split("@", 1)[0] ?? party;
}
