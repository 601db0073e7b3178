import { createPrivateKey, type KeyObject, sign } from "node:crypto";
import { z } from "zod";
import type { Dialer } from "../../../core/egress/dialer.ts";
import { requestJson } from "../../../core/egress/host-json.ts";
import { parseUrl } from "../../../core/policy/network/target.ts";
import type { Vault } from "../../../core/secrets/vault.ts";
import type { SecretId } from "../../../core/types/secret.ts";
import { BulkheadError } from "../../../lib/errors.ts";
import type { Json } from "../../../lib/json.ts";
import { fail } from "../../../lib/result.ts";

const RENEW_BEFORE_MS = 5 * 60_000;

export interface GitHubApp {
  appId: string;
  key: SecretId;
  api: string;
  repo: string;
  permissions: Record<string, "read" | "write">;
}

const installation = z.object({ id: z.number().int().positive() });
const minted = z.object({
  token: z.string().regex(/^[\x21-\x7e]{8,8192}$/),
  expires_at: z.iso.datetime({ offset: true }).transform(Date.parse),
});
type Token = z.output<typeof minted>;

/** Takes a key whose line breaks are written as \n too, as they often are in a variable. */
export function readPrivateKey(pem: string): KeyObject | undefined {
  try {
    const key = createPrivateKey(pem.replaceAll("\\n", "\n"));
    return key.asymmetricKeyType === "rsa" ? key : undefined;
  } catch {
    return undefined;
  }
}

/** Gives the broker a secret: a stored value, or a GitHub App's token, minted on the host. */
export class Credentials {
  readonly #current = new Map<SecretId, Token>();
  readonly #minting = new Map<SecretId, Promise<Token>>();
  readonly #issued = new Set<Token>();

  constructor(
    private readonly vault: Vault,
    private readonly dialer: Dialer,
    private readonly now: () => number = Date.now,
  ) {}

  async value({ id, app }: { id: SecretId; app?: GitHubApp }): Promise<string> {
    if (!app) return this.vault.get(id);
    const held = this.#current.get(id);
    if (held && held.expires_at - this.now() > RENEW_BEFORE_MS) return held.token;
    const minting = this.#minting.get(id) ?? this.#mint(id, app).finally(() => this.#minting.delete(id));
    this.#minting.set(id, minting);
    return (await minting).token;
  }

  async #mint(id: SecretId, app: GitHubApp): Promise<Token> {
    const { redactor } = this.vault;
    const jwt = this.#signJwt(app);
    const ask = async <T>(route: string, schema: z.ZodType<T>, fix: string, body?: Json): Promise<T> => {
      const target = parseUrl(app.api + route);
      const answer = target.ok
        ? await requestJson(this.dialer, { target: target.value, exactHost: true, bearer: jwt, body })
        : fail("is not a URL");
      const read = answer.ok ? schema.safeParse(answer.value) : undefined;
      if (read?.success) return read.data;
      const cause = redactor
        .of([use.owner])
        .text(answer.ok ? "sent an answer of another form" : answer.reason);
      throw new BulkheadError("github_app_failed", `No token for ${app.repo}: ${app.api} ${cause}. ${fix}`);
    };

    const use = this.vault.useOf(id);
    redactor.add(jwt, use);
    try {
      const found = await ask(
        `/repos/${app.repo}/installation`,
        installation,
        "Check app_id, the private key and this host's clock, and that the app is installed on the repository.",
      );
      const wanted = Object.entries(app.permissions).map((pair) => pair.join(": "));
      const token = await ask(
        `/app/installations/${found.id}/access_tokens`,
        minted,
        `Check that the installation has been granted ${wanted.join(", ")}.`,
        { repositories: app.repo.split("/").slice(1), permissions: app.permissions },
      );
      this.#forgetExpired();
      redactor.add(token.token, use);
      this.#issued.add(token);
      this.#current.set(id, token);
      return token;
    } finally {
      redactor.remove(jwt);
    }
  }

  /** A minute back and nine ahead: GitHub takes ten at most, by its own clock. */
  #signJwt({ appId, key }: GitHubApp): string {
    const privateKey = readPrivateKey(this.vault.get(key));
    if (!privateKey) throw new BulkheadError("github_app_failed", `${key} is not an RSA private key.`);
    const seconds = Math.floor(this.now() / 1000);
    const signed = [
      { alg: "RS256", typ: "JWT" },
      { iat: seconds - 60, exp: seconds + 540, iss: /^\d+$/.test(appId) ? Number(appId) : appId },
    ]
      .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
      .join(".");
    return `${signed}.${sign("sha256", Buffer.from(signed), privateKey).toString("base64url")}`;
  }

  /** Keeps the redactor's list from growing for as long as the host runs. */
  #forgetExpired(): void {
    for (const token of this.#issued) {
      if (token.expires_at + RENEW_BEFORE_MS > this.now()) continue;
      this.vault.redactor.remove(token.token);
      this.#issued.delete(token);
    }
  }
}
