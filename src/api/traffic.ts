// Who talked to whom, as lines between agents.
import { z } from "zod";
import type { Finding } from "../watch/finding.ts";
import { agentOf } from "../watch/party.ts";
import { time } from "./schemas.ts";

export const lineSchema = z.object({
  from: z.string(),
  to: z.string(),
  how: z.string().describe("The logged surface, or the kind of finding."),
  finding: z.string().nullable().describe("Null on a logged surface."),
  status: z.enum(["open", "closed", "expected"]).nullable(),
  count: z.int(),
  last_at: time,
});
type Line = z.output<typeof lineSchema>;

const peerOrigin = z.object({ peer: z.object({ kind: z.string(), from: z.object({ agent: z.string() }) }) });

/** A finding's first party acted first. One with a single party joins nobody. */
export function foundLines(findings: Finding[]): Line[] {
  return findings.flatMap(({ id, kind, status, count, last_at, parties: [first = "", ...others] }) =>
    [...new Set(others.map(agentOf))].map((to) => ({
      ...{ from: agentOf(first), to, how: kind },
      ...{ finding: id, status, count, last_at },
    })),
  );
}

/** `turns` are newest first. */
export function loggedLines(turns: { agent: string; origin: string; created_at: number }[]): Line[] {
  const lines = new Map<string, Line>();
  for (const { agent: to, origin, created_at: at } of turns) {
    const peer = peerOrigin.safeParse(JSON.parse(origin)).data?.peer;
    if (!peer) continue;
    const key = JSON.stringify([peer.from.agent, to, peer.kind]);
    const line = lines.get(key) ?? {
      ...{ from: peer.from.agent, to, how: peer.kind, finding: null, status: null },
      ...{ count: 0, last_at: new Date(at).toISOString() },
    };
    lines.set(key, { ...line, count: line.count + 1 });
  }
  return [...lines.values()];
}
