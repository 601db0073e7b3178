// What must reach the outside even if the host dies: written with the change that causes it, sent later.
import { newId } from "../../lib/ids.ts";
import type { Json } from "../../lib/json.ts";
import { type Db, operations, reading, writing } from "../../store/db.ts";
import { checkpoint, note } from "../record/sql.ts";
import { holdLetter } from "../turns/dry-run-sql.ts";

export interface NewLetter {
  /** Names the courier. */
  kind: string;
  /** Letters of one kind and lane leave in order, one at a time. */
  lane: string;
  /** The turn on whose record its fate goes. */
  turn?: string;
  /** What it is, such as "The reply". */
  summary: string;
  body: Json;
  /** Puts off the first try of a letter that is alone in its lane. */
  delayMs?: number;
  /** For Bulkhead's own word about a turn, which a dry run does not hold back. */
  evenInDryRun?: boolean;
}

export interface Letter {
  id: string;
  summary: string;
  body: Json;
  /** This one included. */
  attempts: number;
  ageMs: number;
}

type Lane = Pick<NewLetter, "kind" | "lane">;
type Row = Lane &
  Pick<Letter, "id" | "summary" | "attempts"> & { turn: string | null; body: string; created_at: number };

function firstInLane(db: Db, { kind, lane }: Lane): Promise<{ id: string } | undefined> {
  return db.get("SELECT id FROM outbox WHERE kind = ? AND lane = ? ORDER BY seq LIMIT 1", kind, lane);
}

export async function postLetter(db: Db, letter: NewLetter): Promise<void> {
  if (!letter.evenInDryRun && (await holdLetter(db, letter))) return;
  const { kind, lane, turn = null, summary, body } = letter;
  const nextAt = (await firstInLane(db, letter)) ? null : db.now + (letter.delayMs ?? 0);
  await db.run(
    "INSERT INTO outbox (id, kind, lane, turn, summary, body, next_at, created_at) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
    ...[newId("o"), kind, lane, turn, summary, JSON.stringify(body), nextAt, db.now],
  );
}

async function lease(db: Db, row: Row, leaseMs: number): Promise<Letter> {
  const { id, summary } = row;
  await db.run("UPDATE outbox SET attempts = attempts + 1, next_at = ? WHERE id = ?", db.now + leaseMs, id);
  const body = JSON.parse(row.body) as Json;
  return { id, summary, body, attempts: row.attempts + 1, ageMs: db.now - row.created_at };
}

export const outboxOps = operations("outbox", {
  postLetter: writing(postLetter),

  /** Takes the lease on up to `limit` letters that are due, each first in its lane. */
  claimLetters: writing(
    async (db, { kind, leaseMs, limit }: { kind: string; leaseMs: number; limit: number }) => {
      const due = "SELECT * FROM outbox WHERE kind = ? AND next_at <= ? ORDER BY next_at LIMIT ?";
      const letters: Letter[] = [];
      for (const row of await db.all<Row>(due, kind, db.now, limit))
        letters.push(await lease(db, row, leaseMs));
      return letters;
    },
  ),

  /** Takes the lease on the letter that a job names, unless it has been claimed or put off since `at`. */
  claimLetter: writing(async (db, { id, at, leaseMs }: { id: string; at: number; leaseMs: number }) => {
    const row = await db.get<Row>("SELECT * FROM outbox WHERE id = ? AND next_at = ?", id, at);
    return row && lease(db, row, leaseMs);
  }),

  deferLetter: writing(async (db, { id, attempts, byMs }: { id: string; attempts: number; byMs: number }) => {
    await db.run("UPDATE outbox SET next_at = ? WHERE id = ? AND attempts = ?", db.now + byMs, id, attempts);
  }),

  /** The letter was sent or, with `failure`, given up. The next of its lane is due. */
  settleLetter: writing(async (db, { id, failure }: { id: string; failure?: string }) => {
    const row = await db.get<Row>("DELETE FROM outbox WHERE id = ? RETURNING *", id);
    if (!row) return;
    const next = await firstInLane(db, row);
    if (next) await db.run("UPDATE outbox SET next_at = ? WHERE id = ?", db.now, next.id);
    if (row.turn === null) return;
    const head = await note(db, row.turn, {
      kind: failure === undefined ? "sent" : "unsent",
      summary: `${row.summary} ${failure === undefined ? "was sent" : `was given up: ${failure}`}`,
      data: { kind: row.kind, attempts: row.attempts },
    });
    await checkpoint(db, row.turn, head);
  }),

  laneIsEmpty: reading(async (db, lane: Lane) => !(await firstInLane(db, lane))),
});
