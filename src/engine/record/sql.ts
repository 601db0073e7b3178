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
import { leasedRow } from "../turns/rows.ts";

export async function headOf(db: Db, chain: string): Promise<Head> {
  const sql = "SELECT seq, hash FROM entries WHERE chain = ? ORDER BY seq DESC LIMIT 1";
  return (await db.get<Head>(sql, chain)) ?? EMPTY_HEAD;
}

export async function appendEntries(db: Db, chain: string, entries: readonly NewEntry[]): Promise<Head> {
  let head = await headOf(db, chain);
  for (const entry of entries) {
    const { seq, kind, at, digest, hash, salt, body } = link(chain, head, entry, randomHex(SALT_BYTES));
    const sql =
      "INSERT INTO entries (chain, seq, kind, at, digest, hash, salt, body) VALUES (?, ?, ?, ?, ?, ?, ?, ?)";
    await db.run(sql, chain, seq, kind, at, digest, hash, salt, body);
    head = { seq, hash };
  }
  return head;
}

/** Appends one entry, timed now. */
export function note(db: Db, chain: string, entry: Omit<NewEntry, "at">): Promise<Head> {
  return appendEntries(db, chain, [{ ...entry, at: db.now }]);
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
      const sql = "SELECT * FROM entries WHERE chain = ? AND seq > ? ORDER BY seq LIMIT ?";
      return (await db.all<StoredEntry>(sql, chain, after, limit)).map(readEntry);
    },
  ),

  /** All chains, newest first. */
  recentEntries: reading(async (db, { limit }: { limit: number }): Promise<Entry[]> => {
    const sql = "SELECT * FROM entries WHERE kind <> 'checkpoint' ORDER BY id DESC LIMIT ?";
    return (await db.all<StoredEntry>(sql, limit)).map(readEntry);
  }),

  storedEntries: reading((db, { after, limit }: { after: { chain: string; seq: number }; limit: number }) => {
    const sql = "SELECT * FROM entries WHERE (chain, seq) > (?, ?) ORDER BY chain, seq LIMIT ?";
    return db.all<StoredEntry>(sql, after.chain, after.seq, limit);
  }),

  unmatchedCheckpoints: reading(async (db, checkpoints: ChainHead[]) => {
    const unmatched: typeof checkpoints = [];
    for (const one of checkpoints) {
      const sql = "SELECT 1 FROM entries WHERE chain = ? AND seq = ? AND hash = ?";
      if (!(await db.get(sql, one.chain, one.seq, one.hash))) unmatched.push(one);
    }
    return unmatched;
  }),
});
