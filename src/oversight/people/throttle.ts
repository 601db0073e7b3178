export const LOGINS_PER_MINUTE = 30;
const MAX_ADDRESSES = 10_000;

/** Counts login attempts by address, a minute at a time. */
export class Throttle {
  readonly #counts = new Map<string, number>();
  #since = -Infinity;

  /** Returns the seconds to wait: 0 when the attempt may go on. */
  take(address: string, nowMs: number): number {
    if (nowMs - this.#since >= 60_000) {
      this.#counts.clear();
      this.#since = nowMs;
    }
    const count = this.#counts.get(address) ?? 0;
    if (count >= LOGINS_PER_MINUTE || (count === 0 && this.#counts.size >= MAX_ADDRESSES))
      return Math.ceil((this.#since + 60_000 - nowMs) / 1000);
    this.#counts.set(address, count + 1);
    return 0;
  }
}
