import { HOST_CHAIN } from "../../core/door/chain.ts";
import { note } from "../../engine/record/sql.ts";
import { BulkheadError } from "../../lib/errors.ts";
import { newId } from "../../lib/ids.ts";
import { quote } from "../../lib/text.ts";
import { type Db, operations, reading, writing } from "../../store/db.ts";
import type { Holder } from "./person.ts";

export type CredentialKind = "link" | "session" | "token";

interface Row {
  id: string;
  kind: CredentialKind;
  hash: string;
  holder: string;
  name: string | null;
  created_at: number;
  expires_at: number | null;
  used_at: number | null;
  revoked_at: number | null;
}

declare module "../../store/db.ts" {
  interface Tables {
    credentials: Row;
    served_urls: { name: string; url: string };
  }
}

export interface NewCredential {
  hash: string;
  holder: Holder;
  name?: string;
  lifeMs?: number;
}

export interface Credential {
  id: string;
  holder: Holder;
  usedAt: number | null;
}

export interface Token {
  id: string;
  name: string;
  person: string;
  read_only: boolean;
  created_at: string;
  expires_at: string | null;
  used_at: string | null;
  revoked_at: string | null;
}

async function insert(
  db: Db,
  kind: CredentialKind,
  { hash, holder, name, lifeMs }: NewCredential,
): Promise<string> {
  await db.deleteFrom("credentials").where("kind", "<>", "token").where("expires_at", "<=", db.now).execute();
  const id = newId(kind === "token" ? "k" : "s");
  await db
    .insertInto("credentials")
    .values({
      id,
      kind,
      hash,
      holder: JSON.stringify(holder),
      name: name ?? null,
      created_at: db.now,
      expires_at: lifeMs === undefined ? null : db.now + lifeMs,
    })
    .execute();
  return id;
}

async function live(
  db: Db,
  { kind, hash }: { kind: CredentialKind; hash: string },
): Promise<Credential | undefined> {
  const row = await db
    .selectFrom("credentials")
    .selectAll()
    .where("hash", "=", hash)
    .where("kind", "=", kind)
    .where("revoked_at", "is", null)
    .where((eb) => eb("expires_at", "is", null).or("expires_at", ">", db.now))
    .executeTakeFirst();
  return row && { id: row.id, holder: JSON.parse(row.holder) as Holder, usedAt: row.used_at };
}

function toToken(row: Row): Token {
  const { person, readOnly = false } = JSON.parse(row.holder) as Holder;
  const time = (ms: number | null): string | null => (ms === null ? null : new Date(ms).toISOString());
  return {
    id: row.id,
    name: row.name ?? "",
    person,
    read_only: readOnly,
    created_at: new Date(row.created_at).toISOString(),
    expires_at: time(row.expires_at),
    used_at: time(row.used_at),
    revoked_at: time(row.revoked_at),
  };
}

async function tokenById(db: Db, id: string): Promise<Token> {
  const row = await db
    .selectFrom("credentials")
    .selectAll()
    .where("id", "=", id)
    .where("kind", "=", "token")
    .executeTakeFirst();
  if (row) return toToken(row);
  // What was given may be the token itself, so only its start is repeated.
  throw new BulkheadError(
    "token_unknown",
    `No token has the id ${quote(id, 8)}. \`bulkhead tokens list\` shows them.`,
  );
}

/** False if it was gone already. */
async function remove(db: Db, kind: CredentialKind, id: string): Promise<boolean> {
  const { numDeletedRows } = await db
    .deleteFrom("credentials")
    .where("id", "=", id)
    .where("kind", "=", kind)
    .executeTakeFirst();
  return numDeletedRows > 0;
}

export const credentialOps = operations("credential", {
  credential: reading(live),

  markCredentialUsed: writing(async (db, id: string) => {
    await db.updateTable("credentials").set({ used_at: db.now }).where("id", "=", id).execute();
  }),

  createLink: writing(async (db, { by, ...link }: NewCredential & { by: string }) => {
    await insert(db, "link", link);
    const { person } = link.holder;
    await note(db, HOST_CHAIN, {
      kind: "login_link",
      summary: `${by} made a login link for ${person}`,
      data: { by, person },
    });
  }),

  /** With `link`, the id of a link that this uses up. Resolves to false when another login was first. */
  openSession: writing(
    async (db, { link, address, ...session }: NewCredential & { link?: string; address: string }) => {
      if (link !== undefined && !(await remove(db, "link", link))) return false;
      const id = await insert(db, "session", session);
      const { person } = session.holder;
      await note(db, HOST_CHAIN, {
        kind: "login",
        summary: `${person} logged in with ${link === undefined ? "OpenID Connect" : "a link"} from ${address}`,
        data: { by: person, session: id, method: link === undefined ? "oidc" : "link", address },
      });
      return true;
    },
  ),

  closeSession: writing(async (db, { id, by }: { id: string; by: string }) => {
    if (!(await remove(db, "session", id))) return false;
    await note(db, HOST_CHAIN, { kind: "logout", summary: `${by} logged out`, data: { by, session: id } });
    return true;
  }),

  /** Ends every session and voids every unused link. Resolves to how many there were. */
  closeAllSessions: writing(async (db, { by }: { by: string }) => {
    const { numDeletedRows } = await db
      .deleteFrom("credentials")
      .where("kind", "<>", "token")
      .where("expires_at", ">", db.now)
      .executeTakeFirst();
    const ended = Number(numDeletedRows);
    await note(db, HOST_CHAIN, { kind: "logout", summary: `${by} logged everyone out`, data: { by, ended } });
    return ended;
  }),

  createToken: writing(async (db, { by, ...given }: NewCredential & { name: string; by: string }) => {
    const token = await tokenById(db, await insert(db, "token", given));
    const summary = `${by} created the token ${quote(token.name)} for ${token.person}`;
    await note(db, HOST_CHAIN, { kind: "token_created", summary, data: { by, ...token } });
    return token;
  }),

  revokeToken: writing(async (db, { id, by }: { id: string; by: string }) => {
    const { name, person, revoked_at: revoked } = await tokenById(db, id);
    if (revoked === null) {
      await db.updateTable("credentials").set({ revoked_at: db.now }).where("id", "=", id).execute();
      const summary = `${by} revoked the token ${quote(name)} of ${person}`;
      await note(db, HOST_CHAIN, { kind: "token_revoked", summary, data: { by, id, name, person } });
    }
    return tokenById(db, id);
  }),

  tokens: reading(async (db) => {
    const rows = await db
      .selectFrom("credentials")
      .selectAll()
      .where("kind", "=", "token")
      .orderBy("id", "desc")
      .execute();
    return rows.map(toToken);
  }),

  /** Lets other processes link to the console, also when the system picked its port. */
  noteConsoleUrl: writing(async (db, url: string) => {
    await db
      .insertInto("served_urls")
      .values({ name: "console", url })
      .onConflict((known) => known.column("name").doUpdateSet({ url }))
      .execute();
  }),

  lastConsoleUrl: reading(async (db) => {
    const row = await db
      .selectFrom("served_urls")
      .select("url")
      .where("name", "=", "console")
      .executeTakeFirst();
    return row?.url;
  }),
});
