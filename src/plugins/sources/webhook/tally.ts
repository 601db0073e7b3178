import type { DeliveryNote } from "../../../contracts/source.ts";

const FLUSH_EVERY_MS = 250;
const HOUR_MS = 3_600_000;

/**
 * Counts requests that anyone can send. They are kept by trigger, cause and hour, and written a few
 * times a second at most, so a flood neither fills the disk nor delays signed deliveries.
 */
export class Tally {
  readonly #counts = new Map<string, DeliveryNote & { count: number }>();
  #timer: NodeJS.Timeout | undefined;

  constructor(private readonly write: (notes: DeliveryNote[]) => Promise<void>) {}

  count(note: DeliveryNote): void {
    const fold = `${note.code}:${Math.floor(Date.now() / HOUR_MS)}`;
    const key = `${note.trigger} ${fold}`;
    this.#counts.set(key, { ...note, fold, count: (this.#counts.get(key)?.count ?? 0) + 1 });
    if (!this.#timer) this.#tick();
  }

  async close(): Promise<void> {
    clearTimeout(this.#timer);
    await this.#flush();
  }

  #tick(): void {
    this.#timer = this.#counts.size > 0 ? setTimeout(() => this.#tick(), FLUSH_EVERY_MS) : undefined;
    void this.#flush();
  }

  async #flush(): Promise<void> {
    const notes = [...this.#counts.values()];
    this.#counts.clear();
    if (notes.length > 0) await this.write(notes).catch(() => undefined); // a count is not worth a retry
  }
}
