// Keeps the last of the store's file system for intake. Turns fill it too, with their records, transcripts and sends.
import { statfsSync, statSync } from "node:fs";
import type { NewEntry } from "../../core/types/entry.ts";
import { BulkheadError } from "../../lib/errors.ts";
import { formatSize } from "../../lib/units.ts";
import type { Db } from "../../store/db.ts";

/** Half of what `warden/enforce/disk.c` keeps, so that a full share does not hold up every other turn. */
const RESERVE_BYTES = 256 * 2 ** 20;
const RESERVE_PART = 1 / 8;
/** An ordinary turn records less, and so may run to its end. */
const CHECK_EVERY_CHARACTERS = 2 ** 20;

function measure(path: string): { free: number; reserve: number } {
  const { bavail, blocks, bsize } = statfsSync(path);
  return {
    free: bavail * bsize,
    reserve: Math.min(RESERVE_BYTES, Math.floor(blocks * bsize * RESERVE_PART)),
  };
}

/**
 * Whether a turn may store this much at once. It is asked in the transaction that would, so turns
 * side by side cannot each count on the same room. All is written twice: to the log, then to the file.
 */
export async function hasRoomFor(db: Db, bytes: number): Promise<boolean> {
  if (db.file === undefined) return true;
  const { rows } = await db.query(
    "SELECT page_count * page_size AS size FROM pragma_page_count, pragma_page_size",
    [],
  );
  const onlyInLog = Math.max(0, (rows[0] as { size: number }).size - statSync(db.file).size);
  const { free, reserve } = measure(db.file);
  return free - onlyInLog - 2 * bytes >= reserve;
}

export class StoreReserve {
  readonly #running = new Map<string, { recorded: number; stop(error: Error): void }>();

  /** `data` is the folder of the store's file. A database server has none. */
  constructor(private readonly data: string | undefined) {}

  /** Why no turn may add to the store now, if that is so. */
  shortage(): BulkheadError | undefined {
    const { data } = this;
    if (data === undefined) return undefined;
    const { free, reserve } = measure(data);
    if (free >= reserve) return undefined;
    return new BulkheadError(
      "disk_reserve",
      `The file system of ${data} has under ${formatSize(reserve)} free, which is kept for new events. ` +
        "Queued turns wait. Free some space there.",
    );
  }

  /** Returns a function to call when the turn has ended. */
  watch(turn: string, stop: (error: Error) => void): () => void {
    this.#running.set(turn, { recorded: 0, stop });
    return () => this.#running.delete(turn);
  }

  count(turn: string, entry: NewEntry): void {
    const running = this.#running.get(turn);
    if (!running || (running.recorded += JSON.stringify(entry).length) < CHECK_EVERY_CHARACTERS) return;
    running.recorded = 0;
    try {
      const shortage = this.shortage();
      if (shortage) running.stop(shortage);
    } catch (error) {
      running.stop(error as Error); // statfs throws nothing else
    }
  }
}
