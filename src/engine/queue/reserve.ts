// Keeps the last of the store's file system for intake. Turns fill it too, with their records.
import { statfsSync } from "node:fs";
import type { NewEntry } from "../../core/types/entry.ts";
import { BulkheadError } from "../../lib/errors.ts";
import { formatSize } from "../../lib/units.ts";

/** Half of what `warden/enforce/disk.c` keeps, so that a full share does not hold up every other turn. */
const RESERVE_BYTES = 256 * 2 ** 20;
const RESERVE_PART = 1 / 8;
/** An ordinary turn records less, and so may run to its end. */
const CHECK_EVERY_CHARACTERS = 2 ** 20;

export class StoreReserve {
  readonly #running = new Map<string, { recorded: number; stop(error: Error): void }>();

  /** `data` is the folder of the store's file. A database server has none. */
  constructor(private readonly data: string | undefined) {}

  /** Why no turn may add to the store now, if that is so. */
  shortage(): BulkheadError | undefined {
    const { data } = this;
    if (data === undefined) return undefined;
    const { bavail, blocks, bsize } = statfsSync(data);
    const reserve = Math.min(RESERVE_BYTES, Math.floor(blocks * bsize * RESERVE_PART));
    if (bavail * bsize >= reserve) return undefined;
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
