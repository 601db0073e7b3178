// What must reach the outside even if the host dies: written with the change that causes it, sent later.
import type { Generated, Selectable } from "kysely";
import { isDry } from "../../core/door/dry-run.ts";
import { newId } from "../../lib/ids.ts";
import type { Json } from "../../lib/json.ts";
import { type Db, operations, reading, type Tables, writing } from "../../store/db.ts";
import { prepared, type Slots } from "../../store/prepared.ts";
import { checkpoint, note } from "../record/sql.ts";
import { findTurn, toTurn } from "../turns/rows.ts";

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

export interface NewOutgoing {
  /** Names its sender. */
  kind: string;
  /** Messages of one kind and lane leave in order, one at a time. */
  lane: string;
  /** The turn on whose record its fate goes. */
  turn?: string;
  /** What it is, such as "The reply". */
  summary: string;
  body: Json;
  /** Puts off the first try of a message that is alone in its lane. */
  delayMs?: number;
  /** For Bulkhead's own word about a turn, which a dry run does not hold back. */
  evenInDryRun?: boolean;
}

export interface Outgoing {
  id: string;
  summary: string;
  body: Json;
  /** This one included. */
  attempts: number;
  ageMs: number;
}

type Lane = Pick<NewOutgoing, "kind" | "lane">;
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

/** Puts a dry turn's message on its record, in place of the outbox. False for any other message. */
async function holdInDryRun(db: Db, { turn, kind, summary, body }: NewOutgoing): Promise<boolean> {
  const row = turn === undefined ? undefined : await findTurn(db, turn);
  if (!row || !isDry(toTurn(row))) return false;
  const data = { action: "letter", kind, letter: body };
  await checkpoint(db, row.id, await note(db, row.id, { kind: "held", summary, data }));
  return true;
}

export async function postOutgoing(db: Db, message: NewOutgoing): Promise<void> {
  if (!message.evenInDryRun && (await holdInDryRun(db, message))) return;
  const { kind, lane, turn = null, summary, body } = message;
  const nextAt = (await firstInLane(db, message)) ? null : db.now + (message.delayMs ?? 0);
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

async function lease(db: Db, row: Row, leaseMs: number): Promise<Outgoing> {
  const { id, summary } = row;
  const attempts = row.attempts + 1;
  await update(db, id)
    .set({ attempts, next_at: db.now + leaseMs })
    .execute();
  const body = JSON.parse(row.body) as Json;
  return { id, summary, body, attempts, ageMs: db.now - row.created_at };
}

export const outboxOps = operations("outbox", {
  post: writing(postOutgoing),

  /** Takes the lease on up to `limit` messages that are due, each first in its lane. */
  claimDue: writing(
    async (db, { kind, leaseMs, limit }: { kind: string; leaseMs: number; limit: number }) => {
      const messages: Outgoing[] = [];
      for (const row of await dueOfKind.all(db, { kind, now: db.now, limit }))
        messages.push(await lease(db, row, leaseMs));
      return messages;
    },
  ),

  /** Takes the lease on the message that a job names, unless it has been claimed or put off since `at`. */
  claim: writing(async (db, { id, at, leaseMs }: { id: string; at: number; leaseMs: number }) => {
    const row = await db
      .selectFrom("outbox")
      .selectAll()
      .where("id", "=", id)
      .where("next_at", "=", at)
      .executeTakeFirst();
    return row && lease(db, row, leaseMs);
  }),

  defer: writing(async (db, { id, attempts, byMs }: { id: string; attempts: number; byMs: number }) => {
    await update(db, id)
      .set({ next_at: db.now + byMs })
      .where("attempts", "=", attempts)
      .execute();
  }),

  /** The message was sent or, with `failure`, given up. The next of its lane is due. */
  settle: writing(async (db, { id, failure }: { id: string; failure?: string }) => {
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
