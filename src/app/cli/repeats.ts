export const LINES_PER_WINDOW = 10;
const WINDOW_MS = 60_000;

/** Keeps what a stranger or a lasting fault can repeat from filling the log. */
export class Repeats {
  readonly #seen = new Map<string, { lines: number; count: number; write(count: number): void }>();
  #timer: NodeJS.Timeout | undefined;

  /** Writes a key's first lines of each minute at once, and the rest as one line at its end, with their count. */
  add(key: string, count: number, write: (count: number) => void): void {
    const seen = this.#seen.get(key) ?? { lines: 0, count: 0, write };
    this.#seen.set(key, Object.assign(seen, { write }));
    if (++seen.lines <= LINES_PER_WINDOW) write(count);
    else seen.count += count;
    this.#timer ??= setTimeout(() => this.flush(), WINDOW_MS).unref();
  }

  flush(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    for (const seen of this.#seen.values()) if (seen.count > 0) seen.write(seen.count);
    this.#seen.clear();
  }
}
