import { randomBytes } from "node:crypto";
import type { Config } from "../../config/config.ts";
import { UsageError } from "../../lib/errors.ts";
import { sha256 } from "../../lib/ids.ts";
import { quote, suggest } from "../../lib/text.ts";
import type { Store } from "../../store/store.ts";
import type { Holder } from "./person.ts";
import { type CredentialKind, credentialOps } from "./sql.ts";

export const LINK_LIFE_MS = 15 * 60_000;
export const SESSION_LIFE_MS = 12 * 3_600_000;

const PREFIXES = { link: "bhl", session: "bhs", token: "bht" } as const;

/** 256 random bits cannot be guessed, so a plain hash is enough to keep them out of the store. */
export function newCredential(kind: CredentialKind): { secret: string; hash: string } {
  const secret = `${PREFIXES[kind]}_${randomBytes(32).toString("hex")}`;
  return { secret, hash: sha256(secret) };
}

/** Whom the data folder's owner, `operator`, means by `--as`. */
export function holderNamed({ people }: Config, name: string | undefined, operator: string): Holder {
  if (!people) {
    if (name === undefined) return { person: operator, personal: true };
    throw new UsageError("The config has no `people`, so there is nobody to choose. Leave out --as.");
  }
  const names = [...people.keys()];
  if (name === undefined)
    throw new UsageError(`Say who it is for, with --as NAME. The config has: ${names.join(", ")}.`);
  if (!people.has(name)) throw new UsageError(`Nobody is named ${quote(name)}. ${suggest(name, names)}`);
  return { person: name, personal: false };
}

/** The secret is in the fragment, which a browser sends to no server, proxy log or link preview. */
export async function createLoginLink(
  store: Store,
  url: string,
  holder: Holder,
  by: string,
): Promise<string> {
  const { secret, hash } = newCredential("link");
  await store.run(credentialOps.createLink, { hash, holder, by, lifeMs: LINK_LIFE_MS });
  return `${url}/login#${secret}`;
}
