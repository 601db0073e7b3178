// Which findings count as one. An outsider can make new parties at will, so none is part of that.
import { chainAudience, UNKNOWN } from "../../core/audience/audience.ts";
import type { Turn } from "../../core/types/turn.ts";
import { sha256 } from "../../lib/ids.ts";
import type { FindingKind } from "./finding.ts";

export const UNKNOWN_PARTY = "(unknown)";

/** Undefined stands for a turn that is gone. */
type Side = Pick<Turn, "agent" | "trigger" | "audience"> | undefined;

function digest(
  kind: FindingKind,
  subject: string,
  sides: Side[],
  name: (side: NonNullable<Side>) => string,
): string {
  const names = [...new Set(sides.map((side) => (side ? name(side) : UNKNOWN_PARTY)))];
  return sha256(JSON.stringify([kind, kind === "common_path" ? names.sort() : names, subject]));
}

export function foldOf(kind: FindingKind, subject: string, sides: Side[]): string {
  return digest(kind, subject, sides, ({ agent, trigger }) => `${agent} ${trigger}`);
}

/** Format 1 folded by party, which was an agent or one of its chats. What was expected of one holds for all within it. */
export function foldsOfFormat1(kind: FindingKind, subject: string, sides: Side[]): [string, string] {
  return [
    digest(kind, subject, sides, ({ agent }) => agent),
    digest(kind, subject, sides, ({ agent, audience }) => {
      const { name, trigger, member } = chainAudience(audience);
      const isChat = audience.id === UNKNOWN ? name !== "" : trigger !== null && member !== null;
      return isChat ? `${agent}@${name.replace(/,.*/, "")}` : agent;
    }),
  ];
}
