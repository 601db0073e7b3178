// Who talked to whom, as lines between agents.
import { z } from "zod";
import { type Finding, HAND_OVERS } from "../../oversight/findings/finding.ts";
import { time } from "./schemas.ts";
import type { CallerStore } from "./view.ts";

export const lineSchema = z.object({
  from: z.string(),
  to: z.string().describe("An agent, or `room:NAME`."),
  how: z.string().describe("The logged surface, or the kind of finding."),
  finding: z.string().nullable().describe("Null on a logged surface."),
  status: z.enum(["open", "closed", "expected"]).nullable(),
  count: z.int(),
  last_at: time,
});
type Line = z.output<typeof lineSchema>;

const senderSchema = z.object({ agent: z.string() });
const peerOrigin = z.object({
  peer: z.object({ kind: z.string(), from: senderSchema }),
  retry_of: z.never().optional(),
});

/** A finding's first agent acted first. With no other, it passed between two of that agent's audiences. */
export function foundLines(findings: Finding[]): Line[] {
  const handOvers = findings.filter(({ kind }) => HAND_OVERS.includes(kind));
  return handOvers.flatMap(({ id, kind, status, count, last_at, agents: [from = "", ...others] }) =>
    (others.length > 0 ? others : [from]).map((to) => ({
      from,
      to,
      how: kind,
      finding: id,
      status,
      count,
      last_at,
    })),
  );
}

interface Send extends Pick<Line, "from" | "to" | "how"> {
  at: number;
}

/** Repeats are one line. A retry is a person's act, so it is no send. */
export function loggedLines({ turns, posts }: Awaited<ReturnType<CallerStore["latestSends"]>>): Line[] {
  const sends = [
    ...turns.flatMap(({ agent: to, origin, at }): Send[] => {
      const peer = peerOrigin.safeParse(JSON.parse(origin)).data?.peer;
      return peer ? [{ from: peer.from.agent, to, how: peer.kind, at }] : [];
    }),
    ...posts.flatMap(({ room, sender, at }): Send[] => {
      const from = senderSchema.safeParse(JSON.parse(sender)).data?.agent;
      return from === undefined ? [] : [{ from, to: `room:${room}`, how: "post", at }];
    }),
  ];
  const lines = new Map<string, Line>();
  for (const { at, ...send } of sends) {
    const key = JSON.stringify(send);
    const { count = 0, last_at = new Date(at).toISOString() } = lines.get(key) ?? {};
    lines.set(key, { ...send, finding: null, status: null, count: count + 1, last_at });
  }
  return [...lines.values()];
}
