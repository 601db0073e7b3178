import { BulkheadError } from "../../lib/errors.ts";
import type { SecretId } from "../types/secret.ts";
import { HostRedactor } from "./host-redactor.ts";
import { HOST_USE, type SecretUse } from "./owner.ts";

/** The one place that holds secrets' values. */
export class Vault {
  readonly #values = new Map<SecretId, string>();
  redactor = new HostRedactor();

  constructor(private readonly uses: ReadonlyMap<SecretId, SecretUse>) {}

  /** After a reload, old and new turns share one redactor, which knows the old and the new secrets. */
  shareRedactor({ redactor }: Vault): void {
    for (const [id, value] of this.#values) redactor.add(value, this.useOf(id));
    this.redactor = redactor;
  }

  set(id: SecretId, value: string): void {
    this.#values.set(id, value);
    this.redactor.add(value, this.useOf(id));
  }

  useOf(id: SecretId): SecretUse {
    return this.uses.get(id) ?? HOST_USE;
  }

  get(id: SecretId): string {
    const value = this.#values.get(id);
    if (value === undefined) throw new BulkheadError("secret_missing", `The secret at ${id} was not loaded.`);
    return value;
  }
}
