import { randomBytes } from "node:crypto";
import type { Scope } from "../../core/types/scope.ts";
import { sha256 } from "../../lib/ids.ts";
import { type Db, operations, reading, writing } from "../../store/db.ts";
import type { Access, DropWrite, EarlierWrite } from "./drops.ts";

/** For each resource that a turn reads. */
const MAX_WRITERS = 64;

const decoyKey = async (db: Db): Promise<string | undefined> =>
  (await db.get<{ key: string }>("SELECT key FROM decoy_key"))?.key;

export const dropOps = operations("drop", {
  noteRemoteWrite: writing(async (db, write: DropWrite & { party: string; turn: string }) => {
    const { resources, effect, party, turn } = write;
    const query = JSON.stringify(write.query);
    if (effect !== "add")
      await db.run("DELETE FROM remote_writes WHERE resource = ? AND query = ?", resources[0] ?? null, query);
    for (const resource of effect === "remove" ? [] : resources) {
      const sql = `INSERT INTO remote_writes VALUES (?, ?, ?, ?, ?)
                   ON CONFLICT (resource, query_digest, party) DO UPDATE SET turn = excluded.turn`;
      await db.run(sql, resource, query, party, turn, sha256(query));
    }
  }),

  /** The latest writes of other parties. */
  remoteWrites: reading(async (db, { resources, party }: { resources: string[]; party: string }) => {
    const sql = `SELECT turn, query, scope FROM remote_writes JOIN turns ON turns.id = turn
                 WHERE resource = ? AND remote_writes.party <> ? ORDER BY turn DESC LIMIT ?`;
    const writes: EarlierWrite[] = [];
    for (const resource of resources) {
      for (const row of await db.all<Record<keyof EarlierWrite, string>>(sql, resource, party, MAX_WRITERS)) {
        const query = JSON.parse(row.query) as Access["query"];
        writes.push({ turn: row.turn, query, scope: JSON.parse(row.scope) as Scope });
      }
    }
    return writes;
  }),

  decoyKey: reading(decoyKey),

  /** It signs decoys, and opens nothing. */
  makeDecoyKey: writing(async (db): Promise<string> => {
    const made = randomBytes(32).toString("hex");
    await db.run("INSERT INTO decoy_key VALUES (1, ?) ON CONFLICT DO NOTHING", made);
    return (await decoyKey(db)) ?? made;
  }),
});
