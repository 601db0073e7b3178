import { type Audience, UNKNOWN } from "../../audience/audience.ts";
import { BulkheadError, EXIT } from "../../lib/errors.ts";
import { quote } from "../../lib/text.ts";
import type { Lease, Turn, TurnStatus } from "../../turns/turn.ts";
import type { Db } from "../db.ts";

export const TURN_TABLES = `
CREATE TABLE turns (
  seq INTEGER PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  trigger TEXT NOT NULL,
  agent TEXT NOT NULL,
  party TEXT NOT NULL,
  conversation TEXT,
  scope TEXT NOT NULL,
  origin TEXT NOT NULL,
  status TEXT NOT NULL,
  reason TEXT,
  reply TEXT,
  usage TEXT,
  refusals INTEGER NOT NULL DEFAULT 0,
  -- Set while the turn is first in its conversation and any host may claim it.
  ready_at INTEGER,
  -- Follows the pauses while the turn is open, so that a claim need not pass over all that a paused agent has waiting.
  paused INTEGER NOT NULL DEFAULT 0,
  owner TEXT,
  epoch INTEGER NOT NULL DEFAULT 0,
  lease_expires INTEGER,
  cancelled_by TEXT,
  created_at INTEGER NOT NULL,
  started_at INTEGER,
  ended_at INTEGER
) STRICT;
CREATE INDEX turns_ready ON turns (ready_at, seq) WHERE ready_at IS NOT NULL AND paused = 0;
CREATE INDEX turns_open ON turns (trigger, conversation, seq) WHERE ended_at IS NULL AND conversation IS NOT NULL;
CREATE INDEX turns_leased ON turns (owner) WHERE lease_expires IS NOT NULL;
CREATE TABLE turn_inputs (turn TEXT PRIMARY KEY, payload TEXT NOT NULL, prompt TEXT) STRICT;
CREATE TABLE turn_policies (turn TEXT PRIMARY KEY, policy TEXT NOT NULL) STRICT;
CREATE TABLE open_turns (trigger TEXT PRIMARY KEY, total INTEGER NOT NULL) STRICT;`;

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
