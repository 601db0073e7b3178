import { HOST_CHAIN } from "../../core/door/chain.ts";
import { REMOVED, type TurnRow } from "../../engine/turns/rows.ts";
import { saveTranscript } from "../../engine/turns/transcripts-sql.ts";
import { type Db, operations, writing } from "../../store/db.ts";
import { eraseEntries, eraseFinding, erasePayload, eraseTurn, REMOVABLE_ON_HOST } from "./erase-sql.ts";
import type { Retention } from "./schema.ts";

/** Small enough that a webhook never waits long behind it. */
const BATCH = 100;

/** A chat's count of resets is kept under its name, and matters only to its open turns and transcripts. */
const DROP_IDLE_RESETS = `
DELETE FROM chat_resets
WHERE NOT EXISTS (SELECT 1 FROM turns WHERE trigger = chat_resets.trigger
                  AND conversation = chat_resets.conversation AND ended_at IS NULL)
  AND NOT EXISTS (SELECT 1 FROM transcripts WHERE trigger = chat_resets.trigger
                  AND conversation BETWEEN chat_resets.conversation || ' ' AND chat_resets.conversation || '!')`;

export type Pruned = { payloads: number; transcripts: number; turns: number; entries: number };

function endedBefore(db: Db, removed: number, cutoff: number): Promise<TurnRow[]> {
  const sql = "SELECT * FROM turns WHERE removed = ? AND ended_at <= ? ORDER BY ended_at LIMIT ?";
  return db.all<TurnRow>(sql, removed, cutoff, BATCH);
}

async function pruneRecord(db: Db, cutoff: number): Promise<Pick<Pruned, "turns" | "entries">> {
  const by = "retention.record";
  const turns = [
    ...(await endedBefore(db, REMOVED.payload, cutoff)),
    ...(await endedBefore(db, REMOVED.nothing, cutoff)),
  ];
  for (const row of turns) await eraseTurn(db, row, { by });
  const sql = `SELECT seq FROM entries WHERE ${REMOVABLE_ON_HOST} AND at <= ? ORDER BY at LIMIT ?`;
  const seqs = (await db.all<{ seq: number }>(sql, cutoff, BATCH)).map(({ seq }) => seq);
  if (seqs.length > 0)
    await eraseEntries(db, HOST_CHAIN, seqs, {
      summary: `${by} removed old bodies (entries: ${seqs.length})`,
      data: { by },
    });
  const closed = "SELECT body FROM findings WHERE status = 'closed' AND last_at <= ? AND fold <> id LIMIT ?";
  for (const { body } of await db.all<{ body: string }>(closed, cutoff, BATCH)) await eraseFinding(db, body);
  await db.run(DROP_IDLE_RESETS);
  // Those that led to no turn: a refusal's reason may quote the event.
  await db.run("DELETE FROM deliveries WHERE turn IS NULL AND last_at <= ?", cutoff);
  return { turns: turns.length, entries: seqs.length };
}

async function prunePayloads(db: Db, cutoff: number): Promise<number> {
  const turns = await endedBefore(db, REMOVED.nothing, cutoff);
  for (const row of turns) await erasePayload(db, row, { by: "retention.payloads" });
  return turns.length;
}

async function pruneTranscripts(db: Db, cutoff: number): Promise<number> {
  const by = "retention.transcripts";
  const sql = "SELECT trigger, conversation FROM transcripts WHERE updated_at <= ? LIMIT ?";
  const idle = await db.all<{ trigger: string; conversation: string }>(sql, cutoff, BATCH);
  for (const key of idle) await saveTranscript(db, key, null);
  if (idle.length > 0)
    await eraseEntries(db, HOST_CHAIN, [], {
      summary: `${by} removed idle transcripts (${idle.length})`,
      data: { by, transcripts: idle.length },
    });
  return idle.length;
}

export const retentionOps = operations("retention", {
  /** Removes one batch of what is too old. Call it until it removes nothing. */
  prune: writing(async (db, { payloads, transcripts, record }: Retention): Promise<Pruned> => {
    // A transcript repeats what the record held, so it does not outlive it.
    const transcriptAge = Math.min(transcripts ?? Infinity, record ?? Infinity);
    return {
      ...(record === undefined ? { turns: 0, entries: 0 } : await pruneRecord(db, db.now - record)),
      payloads: payloads === undefined ? 0 : await prunePayloads(db, db.now - payloads),
      transcripts: transcriptAge === Infinity ? 0 : await pruneTranscripts(db, db.now - transcriptAge),
    };
  }),
});
