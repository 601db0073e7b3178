import { UNKNOWN } from "../../core/audience/audience.ts";
import type { Audience } from "../../core/types/audience.ts";
import type { Lease, Turn, TurnStatus } from "../../core/types/turn.ts";
import { BulkheadError, EXIT } from "../../lib/errors.ts";
import { quote } from "../../lib/text.ts";
import type { Db } from "../../store/db.ts";

export interface TurnRow {
  seq: number;
  id: string;
  trigger: string;
  agent: string;
  party: string;
  conversation: string | null;
  audience: string | null;
  scope: string;
  origin: string;
  status: TurnStatus;
  reason: string | null;
  reply: string | null;
  usage: string | null;
  refusals: number;
  ready_at: number | null;
  owner: string | null;
  epoch: number;
  lease_expires: number | null;
  cancelled_by: string | null;
  created_at: number;
  started_at: number | null;
  ended_at: number | null;
}

function audienceIn({ audience, agent, party }: TurnRow): Audience {
  if (audience !== null) return JSON.parse(audience) as Audience;
  return { id: UNKNOWN, name: party.slice(agent.length + 1), trigger: null, member: null };
}

export function toTurn(row: TurnRow): Turn {
  const { id, trigger, agent, conversation, status, reason, reply, refusals } = row;
  const time = (ms: number | null): string | null => (ms === null ? null : new Date(ms).toISOString());
  return {
    ...{ id, trigger, agent, conversation, status, reason, reply, refusals },
    audience: audienceIn(row),
    scope: JSON.parse(row.scope) as Turn["scope"],
    origin: JSON.parse(row.origin) as Turn["origin"],
    usage: JSON.parse(row.usage ?? "null") as Turn["usage"],
    created_at: new Date(row.created_at).toISOString(),
    started_at: time(row.started_at),
    ended_at: time(row.ended_at),
  };
}

export async function turnRow(db: Db, id: string): Promise<TurnRow> {
  const row = await db.get<TurnRow>("SELECT * FROM turns WHERE id = ?", id);
  if (row) return row;
  throw new BulkheadError(
    "turn_unknown",
    `No turn has the id ${quote(id)}. \`bulkhead turns\` lists them.`,
    EXIT.failure,
  );
}

/** Fences every write that a host makes for a turn. */
export async function leasedRow(db: Db, { turn, owner, epoch }: Lease): Promise<TurnRow> {
  const row = await turnRow(db, turn);
  if (row.owner === owner && row.epoch === epoch && row.lease_expires !== null) return row;
  throw new BulkheadError("lease_lost", "This host no longer holds the turn's lease.");
}

/** The values of `turns.removed`. */
export const REMOVED = { nothing: 0, payload: 1, all: 2 } as const;
