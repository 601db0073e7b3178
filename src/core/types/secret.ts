import type { HostClient } from "./http.ts";
/** Where a secret is declared, such as `triggers.review.secrets.TOKEN`. The config holds only these. */
export type SecretId = string;

/** A trigger's or a server's secret. */
export interface Secret {
  id: SecretId;
  /** The turn gets the real value, in place of a decoy. */
  expose: boolean;
  minter?: Minter;
}

/** Makes short-lived tokens from a key that never leaves the host. A grant binds its fields. */
export interface Minter {
  key: SecretId;
  mint(io: MintIo): Promise<Token>;
}

export interface MintIo {
  /** The value of the minter's key. */
  key: string;
  nowMs: number;
  http: HostClient;
  /** Treats a passing login as a secret, until the minting is over. */
  hide(value: string): void;
  redact(text: string): string;
}

export interface Token {
  value: string;
  expiresAt: number;
}
