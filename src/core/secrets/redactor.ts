import { ExactNumber } from "../../lib/json.ts";
import { formsOf, MIN_SECRET_LENGTH } from "./forms.ts";
import { FormIndex, Scrubber } from "./scrubber.ts";

export const REDACTED = "[redacted]";

export type Redact = <T>(value: T) => T;

/** Takes known secrets out of whatever is about to be stored or printed. */
export class Redactor {
  /** With how many secrets have each, since two may share one. */
  readonly #forms = new Map<string, number>();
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

  add(secret: string): void {
    for (const form of formsOf(secret)) this.#forms.set(form, (this.#forms.get(form) ?? 0) + 1);
    this.#index = undefined;
  }

  /** For a short-lived secret that has expired. */
  remove(secret: string): void {
    for (const form of formsOf(secret)) {
      const left = (this.#forms.get(form) ?? 0) - 1;
      if (left > 0) this.#forms.set(form, left);
      else this.#forms.delete(form);
    }
    this.#index = undefined;
  }

  text(text: string): string {
    if (text.length < MIN_SECRET_LENGTH) return text;
    // All are found before any is replaced, so that secrets which overlap go whole.
    const found: Span[] = [];
    const isClipped = this.clipped && text.includes("…");
    for (const form of this.#forms.keys()) findForm(text, form, isClipped, found);
    let [result, done] = ["", 0];
    for (const [start, end] of found.sort(([a], [b]) => a - b)) {
      if (start >= done) result += text.slice(done, start) + REDACTED;
      done = Math.max(done, end);
    }
    return result + text.slice(done);
  }

  /** Redacts every string and number in a JSON-like value, keys included. */
  value<T>(value: T): T {
    // Each branch returns the same shape that it was given.
    if (typeof value === "string") return this.text(value) as T;
    if (Array.isArray(value)) return value.map((item: unknown) => this.value(item)) as T;
    if (typeof value === "number" || value instanceof ExactNumber) {
      const text = this.text(String(value));
      return text === String(value) ? value : (text as T);
    }
    if (typeof value !== "object" || value === null) return value;
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [this.text(key), this.value(item)]),
    ) as T;
  }

  /** For bytes, whose length must not change. */
  scrubber(): Scrubber {
    return new Scrubber((this.#index ??= new FormIndex([...this.#forms.keys()])));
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
