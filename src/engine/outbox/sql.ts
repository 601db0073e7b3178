// What must reach the outside even if the host dies: written with the change that causes it, sent later.
import type { Generated, Selectable } from "kysely";
import { newId } from "../../lib/ids.ts";
import type { Json } from "../../lib/json.ts";
import { type Db, operations, reading, type Tables, writing } from "../../store/db.ts";
import { prepared, type Slots } from "../../store/prepared.ts";
import { checkpoint, note } from "../record/sql.ts";
import { holdLetter } from "../turns/dry-run-sql.ts";

declare module "../../store/db.ts" {
  interface Tables {
    outbox: {
      seq: Generated<number>;
      id: string;
      kind: string;
      lane: string;
      turn: string | null;
      summary: string;
      body: string;
      /** Rises with each claim, so a host whose lease ran out cannot put off another host's try. */
      attempts: Generated<number>;
      /** The next try, or the end of the lease. Null while an earlier message of the lane is unsent. */
      next_at: number | null;
      created_at: number;
    };
  }
}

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
type Row = Selectable<Tables["outbox"]>;

const dueOfKind = prepared((db, { kind, now, limit }: Slots<{ kind: string; now: number; limit: number }>) =>
  db
    .selectFrom("outbox")
    .selectAll()
    .where("kind", "=", kind)
    .where("next_at", "<=", now)
    .orderBy("next_at")
    .limit(limit),
);

function firstInLane(db: Db, { kind, lane }: Lane): Promise<{ id: string } | undefined> {
  return db
    .selectFrom("outbox")
    .select("id")
    .where("kind", "=", kind)
    .where("lane", "=", lane)
    .orderBy("seq")
    .limit(1)
    .executeTakeFirst();
}

const update = (db: Db, id: string) => db.updateTable("outbox").where("id", "=", id);

export async function postLetter(db: Db, letter: NewLetter): Promise<void> {
  if (!letter.evenInDryRun && (await holdLetter(db, letter))) return;
  const { kind, lane, turn = null, summary, body } = letter;
  const nextAt = (await firstInLane(db, letter)) ? null : db.now + (letter.delayMs ?? 0);
  await db
    .insertInto("outbox")
    .values({
      id: newId("o"),
      kind,
      lane,
      turn,
      summary,
      body: JSON.stringify(body),
      next_at: nextAt,
      created_at: db.now,
    })
    .execute();
}

async function lease(db: Db, row: Row, leaseMs: number): Promise<Letter> {
  const { id, summary } = row;
  const attempts = row.attempts + 1;
  await update(db, id)
    .set({ attempts, next_at: db.now + leaseMs })
    .execute();
  const body = JSON.parse(row.body) as Json;
  return { id, summary, body, attempts, ageMs: db.now - row.created_at };
}

export const outboxOps = operations("outbox", {
  postLetter: writing(postLetter),

  /** Takes the lease on up to `limit` letters that are due, each first in its lane. */
  claimLetters: writing(
    async (db, { kind, leaseMs, limit }: { kind: string; leaseMs: number; limit: number }) => {
      const letters: Letter[] = [];
      for (const row of await dueOfKind.all(db, { kind, now: db.now, limit }))
        letters.push(await lease(db, row, leaseMs));
      return letters;
    },
  ),

  /** Takes the lease on the letter that a job names, unless it has been claimed or put off since `at`. */
  claimLetter: writing(async (db, { id, at, leaseMs }: { id: string; at: number; leaseMs: number }) => {
    const row = await db
      .selectFrom("outbox")
      .selectAll()
      .where("id", "=", id)
      .where("next_at", "=", at)
      .executeTakeFirst();
    return row && lease(db, row, leaseMs);
  }),

  deferLetter: writing(async (db, { id, attempts, byMs }: { id: string; attempts: number; byMs: number }) => {
    await update(db, id)
      .set({ next_at: db.now + byMs })
      .where("attempts", "=", attempts)
      .execute();
  }),

  /** The letter was sent or, with `failure`, given up. The next of its lane is due. */
  settleLetter: writing(async (db, { id, failure }: { id: string; failure?: string }) => {
    const row = await db.deleteFrom("outbox").where("id", "=", id).returningAll().executeTakeFirst();
    if (!row) return;
    const next = await firstInLane(db, row);
    if (next) await update(db, next.id).set({ next_at: db.now }).execute();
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
