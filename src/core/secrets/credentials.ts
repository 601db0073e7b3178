import type { HostClient } from "../types/http.ts";
import type { Minter, Secret, SecretId, Token } from "../types/secret.ts";
import type { Vault } from "./vault.ts";

const RENEW_BEFORE_MS = 5 * 60_000;

/** Gives a broker a secret's value: a stored one, or a token that is minted on the host. */
export class Credentials {
  readonly #current = new Map<SecretId, Token>();
  readonly #minting = new Map<SecretId, Promise<Token>>();
  readonly #issued = new Set<Token>();

  constructor(
    private readonly vault: Vault,
    private readonly http: HostClient,
    private readonly now: () => number = Date.now,
  ) {}

  async value({ id, minter }: Pick<Secret, "id" | "minter">): Promise<string> {
    if (!minter) return this.vault.get(id);
    const held = this.#current.get(id);
    if (held && held.expiresAt - this.now() > RENEW_BEFORE_MS) return held.value;
    const minting = this.#minting.get(id) ?? this.#mint(id, minter).finally(() => this.#minting.delete(id));
    this.#minting.set(id, minting);
    return (await minting).value;
  }

  async #mint(id: SecretId, minter: Minter): Promise<Token> {
    const { redactor } = this.vault;
    const use = this.vault.useOf(id);
    const hidden: string[] = [];
    try {
      const token = await minter.mint({
        key: this.vault.get(minter.key),
        nowMs: this.now(),
        http: this.http,
        hide(value) {
          redactor.add(value, use);
          hidden.push(value);
        },
        redact: (text) => redactor.of([use.owner]).text(text),
      });
      this.#forgetExpired();
      redactor.add(token.value, use);
      this.#issued.add(token);
      this.#current.set(id, token);
      return token;
    } finally {
      for (const value of hidden) redactor.remove(value);
    }
  }

  /** Keeps the redactor's list from growing for as long as the host runs. */
  #forgetExpired(): void {
    for (const token of this.#issued) {
      if (token.expiresAt + RENEW_BEFORE_MS > this.now()) continue;
      this.vault.redactor.remove(token.value);
      this.#issued.delete(token);
    }
  }
}
