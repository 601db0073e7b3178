// The record across all chains, in the order in which it was written.
import { type Entry, HOST_CHAIN, readEntry, type StoredEntry } from "../chain.ts";
import { reading, writing } from "../db.ts";
import { note } from "./record.ts";
import type { Page } from "./timeline.ts";
import type { Delivery } from "./deliveries.ts";

export interface FeedEntry extends Entry {
  id: number;
  hash: string;
  /** Null on the host's chain. */
  agent: string | null;
  trigger: string | null;
}

type Row = StoredEntry & Pick<FeedEntry, "id" | "agent" | "trigger">;

const SELECT =
  "SELECT entries.*, turns.agent, turns.trigger FROM entries LEFT JOIN turns ON turns.id = entries.chain";

function toFeedEntry(row: Row): FeedEntry {
  return { id: row.id, ...readEntry(row), hash: row.hash, agent: row.agent, trigger: row.trigger };
}

export const feedOperations = {
  lastEntryId: reading(
    async (db) => (await db.get<{ id: number | null }>("SELECT MAX(id) AS id FROM entries"))?.id ?? 0,
  ),

  /** Oldest first. */
  entriesAfter: reading(async (db, { id, limit }: { id: number; limit: number }) =>
    (await db.all<Row>(`${SELECT} WHERE entries.id > ? ORDER BY entries.id LIMIT ?`, id, limit)).map(
      toFeedEntry,
    ),
  ),

  /** Newest first. */
  entriesBefore: reading(async (db, { id, limit }: { id: number; limit: number }) =>
    (await db.all<Row>(`${SELECT} WHERE entries.id < ? ORDER BY entries.id DESC LIMIT ?`, id, limit)).map(
      toFeedEntry,
    ),
  ),

  /** Most recently seen first. A row that is seen again moves to the top, so the cursor holds a time and a row. */
  deliveryPage: reading(
    async (
      db,
      { trigger, limit, cursor }: { trigger?: string; limit: number; cursor?: string },
    ): Promise<Pick<Page<Delivery>, "items"> & { next: string | null }> => {
      const [at = Number.MAX_SAFE_INTEGER, seq = 0] = cursor?.split(".").map(Number) ?? [];
      const rows = await db.all<
        Omit<Delivery, "first_at" | "last_at"> & Record<"seq" | "first_at" | "last_at", number>
      >(
        `SELECT * FROM deliveries WHERE ${trigger === undefined ? "" : "trigger = ? AND "}(last_at, seq) < (?, ?)
         ORDER BY last_at DESC, seq DESC LIMIT ?`,
        ...[...(trigger === undefined ? [] : [trigger]), at, seq, limit + 1],
      );
      const last = rows.length > limit ? rows[limit - 1] : undefined;
      return {
        items: rows
          .slice(0, limit)
          .map(({ trigger, status, code, reason, delivery_id, turn, count, ...row }) => ({
            ...{ trigger, status, code, reason, delivery_id, turn, count },
            first_at: new Date(row.first_at).toISOString(),
            last_at: new Date(row.last_at).toISOString(),
          })),
        next: last ? `${last.last_at}.${last.seq}` : null,
      };
    },
  ),

  noteReload: writing(async (db, { file, needsRestart }: { file: string; needsRestart: string[] }) => {
    await note(db, HOST_CHAIN, {
      kind: "reload",
      summary: `The host reloaded ${file}`,
      data: { file, needs_restart: needsRestart },
    });
  }),
};

export const FEED_TABLES = "CREATE INDEX deliveries_by_trigger ON deliveries (trigger, last_at, seq);";
