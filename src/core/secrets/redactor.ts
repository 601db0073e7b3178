import { formsOf, MIN_SECRET_LENGTH } from "./forms.ts";
import { mapScalars } from "./map-scalars.ts";
import { FormIndex, Scrubber } from "./scrubber.ts";

export const REDACTED = "[redacted]";

export type Redact = <T>(value: T) => T;

/** Takes known secrets out of whatever is about to be stored or printed. */
export class Redactor {
  /** With how many secrets have each, since two may share one. */
  readonly #counts = new Map<string, number>();
  /** How often each was added. A reload adds them all again. */
  readonly #added = new Map<string, number>();
  #forms: string[] | undefined;
  #index: FormIndex | undefined;

  /**
   * `clipped` also takes out the start of a secret that a message cut short with an ellipsis. Whoever can
   * write such text and read the result can spell the secret out, so it is only for one that the writer holds.
   */
  constructor(
    secrets: Iterable<string> = [],
    private readonly clipped = false,
  ) {
    for (const secret of secrets) this.add(secret);
  }

  /** Every spelling of every secret. */
  get forms(): readonly string[] {
    return (this.#forms ??= [...this.#counts.keys()]);
  }

  add(secret: string): void {
    const times = this.#added.get(secret) ?? 0;
    this.#added.set(secret, times + 1);
    if (times === 0) this.#count(secret, 1);
  }

  /** For a short-lived secret that has expired. */
  remove(secret: string): void {
    const times = this.#added.get(secret) ?? 0;
    if (times > 1) this.#added.set(secret, times - 1);
    else if (this.#added.delete(secret)) this.#count(secret, -1);
  }

  #count(secret: string, change: number): void {
    for (const form of formsOf(secret)) {
      const count = (this.#counts.get(form) ?? 0) + change;
      if (count > 0) this.#counts.set(form, count);
      else this.#counts.delete(form);
    }
    this.#forms = this.#index = undefined;
  }

  text(text: string): string {
    if (text.length < MIN_SECRET_LENGTH) return text;
    // All are found before any is replaced, so that secrets which overlap go whole.
    const found: Span[] = [];
    const isClipped = this.clipped && text.includes("…");
    for (const form of this.forms)
      if (isClipped || form.length <= text.length) findForm(text, form, isClipped, found);
    if (found.length === 0) return text;
    let [result, done] = ["", 0];
    for (const [start, end] of found.sort(([a], [b]) => a - b)) {
      if (start >= done) result += text.slice(done, start) + REDACTED;
      done = Math.max(done, end);
    }
    return result + text.slice(done);
  }

  /** Redacts every string and number in a JSON-like value, keys included. */
  value<T>(value: T): T {
    return mapScalars(
      value,
      (key) => this.text(key),
      (scalar) => {
        const text = this.text(String(scalar));
        return text === String(scalar) ? scalar : text;
      },
    );
  }

  /** For bytes, whose length must not change. */
  scrubber(): Scrubber {
    return new Scrubber((this.#index ??= new FormIndex(this.forms)));
  }
}

type Span = [start: number, end: number];

function findForm(text: string, form: string, isClipped: boolean, found: Span[]): void {
  const sought = isClipped ? form.slice(0, MIN_SECRET_LENGTH) : form;
  for (let start = text.indexOf(sought); start !== -1; start = text.indexOf(sought, start + 1)) {
    let end = start + sought.length;
    while (end - start < form.length && text[end] === form[end - start]) end++;
    if (end - start === form.length || text[end] === "…") found.push([start, end]);
  }
}
