import { agentOf } from "../../core/audience/party.ts";
import { HOST_CHAIN } from "../../core/door/chain.ts";
import { BulkheadError } from "../../lib/errors.ts";
import { list, quote } from "../../lib/text.ts";
import { type Db, operations, reading, writing } from "../../store/db.ts";
import { hooksOf } from "../../store/facet.ts";
import { note } from "../record/sql.ts";
import type { TurnRow } from "../turns/rows.ts";

/** A condition on an open row of `turns`. */
export const NOT_PAUSED = "paused = 0";

/** A pause holds its own party, and each narrower one: all of an agent's, or each `PARTY,NAME=VALUE`. */
export function pauseHolds(paused: string, party = "turns.party", agent = "turns.agent"): string {
  return `(${paused} = ${agent} OR substr(${party} || ',', 1, length(${paused}) + 1) = ${paused} || ',')`;
}

const HELD = pauseHolds("pauses.party");
const HELD_BY_THIS = `EXISTS (SELECT 1 FROM pauses WHERE pauses.party = ? AND ${HELD})`;
const OPEN_TURNS_OF_PARTY = `agent = ? AND status IN ('queued', 'waiting', 'running') AND ${HELD_BY_THIS}`;

export interface Pause {
  party: string;
  agent: string;
  /** Whom to tell. */
  owner: string | null;
  by: string;
  finding: string | null;
  at: string;
  /** How many of its events wait. */
  queued: number;
}

type NewPause = Pick<Pause, "party" | "owner" | "by" | "finding">;

/** Its running turns are ended by their hosts, as for a cancellation. Resolves to false if it was paused already. */
export async function pauseParty(db: Db, { party, owner, by, finding }: NewPause): Promise<boolean> {
  const sql = "INSERT INTO pauses VALUES (?, ?, ?, ?, ?) ON CONFLICT (party) DO NOTHING";
  if (!(await db.run(sql, party, owner, by, finding, db.now))) return false;
  await db.run(`UPDATE turns SET paused = 1 WHERE ${OPEN_TURNS_OF_PARTY}`, agentOf(party), party);
  const running = await db.all<{ id: string }>(
    `SELECT id FROM turns WHERE lease_expires IS NOT NULL AND status = 'running' AND ${HELD_BY_THIS}`,
    party,
  );
  for (const { id } of running) {
    const cause = `${by}, which paused ${party}. To run it again: bulkhead turns retry ${id}`;
    await db.run("UPDATE turns SET cancelled_by = COALESCE(cancelled_by, ?) WHERE id = ?", cause, id);
  }
  const data = { party, by, finding, ended: running.map(({ id }) => id) };
  await note(db, HOST_CHAIN, { kind: "pause", summary: `${by} paused ${party}`, data });
  for (const hooks of hooksOf(db)) await hooks.partyPaused?.(db, data);
  return true;
}

/** Why a turn cannot start now, if it cannot. */
export async function pauseReason(
  db: Db,
  turn: Pick<TurnRow, "agent" | "party">,
): Promise<string | undefined> {
  const sql = `SELECT party, paused_by FROM pauses WHERE ${pauseHolds("party", "CAST(? AS TEXT)", "?")}`;
  const pause = await db.get<{ party: string; paused_by: string }>(sql, turn.agent, turn.party);
  return pause && `${pause.party} was paused by ${pause.paused_by}. To go on: bulkhead resume ${pause.party}`;
}

export async function listPauses(db: Db): Promise<Pause[]> {
  const rows = await db.all<Omit<Pause, "agent" | "at"> & { at: number }>(
    `SELECT party, owner, paused_by AS "by", finding, at,
       (SELECT COUNT(*) FROM turns WHERE status = 'queued' AND ${HELD}) AS queued
     FROM pauses ORDER BY at, party`,
  );
  return rows.map((row) => ({ ...row, agent: agentOf(row.party), at: new Date(row.at).toISOString() }));
}

export const pauseOps = operations("pause", {
  pause: writing((db, pause: Omit<NewPause, "finding">) => pauseParty(db, { ...pause, finding: null })),

  /** Lifts this very pause: to resume an agent leaves an audience that was paused by itself as it is. */
  resume: writing(async (db, { party, by }: { party: string; by: string }): Promise<Pause> => {
    const paused = await listPauses(db);
    const pause = paused.find((one) => one.party === party);
    if (!pause) {
      const others =
        paused.length > 0 ? `These are: ${list(paused.map((one) => quote(one.party, 200)))}.` : "No one is.";
      throw new BulkheadError("not_paused", `${quote(party)} is not paused. ${others}`);
    }
    await db.run(
      `UPDATE turns SET paused = 0 WHERE ${OPEN_TURNS_OF_PARTY}
       AND NOT EXISTS (SELECT 1 FROM pauses WHERE ${HELD} AND pauses.party <> ?)`,
      ...[pause.agent, party, party],
    );
    await db.run("DELETE FROM pauses WHERE party = ?", party);
    await note(db, HOST_CHAIN, { kind: "resume", summary: `${by} resumed ${party}`, data: { party, by } });
    return pause;
  }),

  pauses: reading(listPauses),
});
