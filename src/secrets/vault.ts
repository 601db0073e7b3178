import { BulkheadError } from "../lib/errors.ts";
import { Redactor } from "./redactor.ts";

/** Where a secret is declared, such as `triggers.review.secrets.TOKEN`. The config holds only these. */
export type SecretId = string;

/** The one place that holds secrets' values. */
export class Vault {
  readonly #values = new Map<SecretId, string>();
  readonly redactor = new Redactor();

  set(id: SecretId, value: string): void {
    this.#values.set(id, value);
    this.redactor.add(value);
  }

  get(id: SecretId): string {
    const value = this.#values.get(id);
    if (value === undefined) throw new BulkheadError("secret_missing", `The secret at ${id} was not loaded.`);
    return value;
  }
}
