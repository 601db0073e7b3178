import { formsOf, MIN_SECRET_LENGTH } from "./forms.ts";
import { FormIndex, Scrubber } from "./scrubber.ts";

export const REDACTED = "[redacted]";

/** Takes known secrets out of whatever is about to be stored or printed. */
export class Redactor {
  /** Longest first, so that a secret which contains another goes whole. */
  #forms: string[] = [];
  #index: FormIndex | undefined;

  constructor(secrets: Iterable<string> = []) {
    for (const secret of secrets) this.add(secret);
  }

  add(secret: string): void {
    this.#forms = [...new Set([...this.#forms, ...formsOf(secret)])].sort((a, b) => b.length - a.length);
    this.#index = undefined;
  }

  /** For a short-lived secret that has expired. */
  remove(secret: string): void {
    const gone = new Set(formsOf(secret));
    this.#forms = this.#forms.filter((form) => !gone.has(form));
    this.#index = undefined;
  }

  text(text: string): string {
    if (text.length < MIN_SECRET_LENGTH) return text;
    let result = text;
    for (const form of this.#forms) if (result.includes(form)) result = result.replaceAll(form, REDACTED);
    if (!result.includes("…")) return result;
    // Messages clip long values, which may cut a secret short.
    const pieces = result.split("…");
    return pieces
      .map((piece, at) => (at < pieces.length - 1 ? this.#withoutCutSecret(piece) : piece))
      .join("…");
  }

  /** Redacts every string in a JSON-like value, keys included. */
  value<T>(value: T): T {
    // Each branch returns the same shape that it was given.
    if (typeof value === "string") return this.text(value) as T;
    if (Array.isArray(value)) return value.map((item: unknown) => this.value(item)) as T;
    if (typeof value !== "object" || value === null) return value;
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [this.text(key), this.value(item)]),
    ) as T;
  }

  /** For bytes, whose length must not change. */
  scrubber(): Scrubber {
    return new Scrubber((this.#index ??= new FormIndex(this.#forms)));
  }

  #withoutCutSecret(piece: string): string {
    for (const form of this.#forms) {
      const start = piece.indexOf(form.slice(0, MIN_SECRET_LENGTH), Math.max(0, piece.length - form.length));
      if (start !== -1 && form.startsWith(piece.slice(start))) return piece.slice(0, start) + REDACTED;
    }
    return piece;
  }
}
