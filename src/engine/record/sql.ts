import type { Generated } from "kysely";
import {
  type ChainHead,
  EMPTY_HEAD,
  type Head,
  HOST_CHAIN,
  link,
  readEntry,
  SALT_BYTES,
  type StoredEntry,
} from "../../core/door/chain.ts";
import type { Entry, NewEntry } from "../../core/types/entry.ts";
import type { Lease } from "../../core/types/turn.ts";
import { randomHex } from "../../lib/ids.ts";
import { type Db, operations, reading, writing } from "../../store/db.ts";
import { prepared, type Slots } from "../../store/prepared.ts";
import { leasedRow } from "../turns/rows.ts";

declare module "../../store/db.ts" {
  interface Tables {
    entries: StoredEntry & { id: Generated<number> };
  }
}

const lastEntry = prepared((db, { chain }: Slots<{ chain: string }>) =>
  db
    .selectFrom("entries")
    .select(["seq", "hash"])
    .where("chain", "=", chain)
    .orderBy("seq", "desc")
    .limit(db.sql.lit(1)),
);

const insertEntry = prepared((db, entry: Slots<StoredEntry>) => db.insertInto("entries").values(entry));

const matchingEntry = prepared((db, head: Slots<ChainHead>) =>
  db
    .selectFrom("entries")
    .select("seq")
    .where((eb) => eb.and(head)),
);

export async function headOf(db: Db, chain: string): Promise<Head> {
  return (await lastEntry.get(db, { chain })) ?? EMPTY_HEAD;
}

/** `known` spares the search for the chain's head. */
export async function appendEntries(
  db: Db,
  chain: string,
  entries: readonly NewEntry[],
  known?: Head,
): Promise<Head> {
  let head = known ?? (await headOf(db, chain));
  for (const entry of entries) {
    const stored = link(chain, head, entry, randomHex(SALT_BYTES));
    await insertEntry.run(db, stored);
    head = { seq: stored.seq, hash: stored.hash };
  }
  return head;
}

/** Appends one entry, timed now. */
export function note(db: Db, chain: string, entry: Omit<NewEntry, "at">, known?: Head): Promise<Head> {
  return appendEntries(db, chain, [{ ...entry, at: db.now }], known);
}

export async function checkpoint(db: Db, chain: string, head: Head): Promise<void> {
  await note(db, HOST_CHAIN, {
    kind: "checkpoint",
    summary: `${chain} has ${head.seq} entries`,
    data: { chain, ...head },
  });
}

export const recordOps = operations("record", {
  append: writing(async (db, { lease, entries }: { lease: Lease; entries: NewEntry[] }) => {
    await leasedRow(db, lease);
    await appendEntries(db, lease.turn, entries);
  }),

  /** One chain, oldest first. */
  entriesOf: reading(
    async (
      db,
      { chain, after = 0, limit = 1000 }: { chain: string; after?: number; limit?: number },
    ): Promise<Entry[]> => {
      const rows = await db
        .selectFrom("entries")
        .selectAll()
        .where("chain", "=", chain)
        .where("seq", ">", after)
        .orderBy("seq")
        .limit(limit)
        .execute();
      return rows.map(readEntry);
    },
  ),

  /** All chains, newest first. */
  recentEntries: reading(async (db, { limit }: { limit: number }): Promise<Entry[]> => {
    const rows = await db
      .selectFrom("entries")
      .selectAll()
      .where("kind", "<>", "checkpoint")
      .orderBy("id", "desc")
      .limit(limit)
      .execute();
    return rows.map(readEntry);
  }),

  storedEntries: reading(
    (
      db,
      { after, limit }: { after: { chain: string; seq: number }; limit: number },
    ): Promise<StoredEntry[]> =>
      db
        .selectFrom("entries")
        .selectAll()
        .where((eb) => eb(eb.refTuple("chain", "seq"), ">", eb.tuple(after.chain, after.seq)))
        .orderBy("chain")
        .orderBy("seq")
        .limit(limit)
        .execute(),
  ),

  unmatchedCheckpoints: reading(async (db, checkpoints: ChainHead[]) => {
    const unmatched: typeof checkpoints = [];
    for (const one of checkpoints) {
      const { chain, seq, hash } = one;
      if (!(await matchingEntry.get(db, { chain, seq, hash }))) unmatched.push(one);
    }
    return unmatched;
  }),
});
