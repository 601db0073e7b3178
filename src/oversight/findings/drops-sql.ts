import type { Scope } from "../../core/types/scope.ts";
import { sha256 } from "../../lib/ids.ts";
import { operations, reading, writing } from "../../store/db.ts";
import { installationKey, makeInstallationKey } from "../../store/identity.ts";
import { prepared, type Slots } from "../../store/prepared.ts";
import type { Access, DropWrite, EarlierWrite } from "./drops.ts";

/** For each resource that a turn reads. */
const MAX_WRITERS = 64;

type RemoteWrite = {
  resource: string;
  query: string;
  /** A query can be too long for PostgreSQL's indexes. */
  query_digest: string;
  party: string;
  turn: string;
};

declare module "../../store/db.ts" {
  interface Tables {
    remote_writes: RemoteWrite;
  }
}

const addWrite = prepared((db, write: Slots<RemoteWrite>) =>
  db
    .insertInto("remote_writes")
    .values(write)
    .onConflict((known) =>
      known.columns(["resource", "query_digest", "party"]).doUpdateSet({ turn: write.turn }),
    ),
);

const writesOfOthers = prepared((db, { resource, party }: Slots<{ resource: string; party: string }>) =>
  db
    .selectFrom("remote_writes")
    .innerJoin("turns", "turns.id", "turn")
    .select(["turn", "query", "scope"])
    .where("resource", "=", resource)
    .where("remote_writes.party", "<>", party)
    .orderBy("turn", "desc")
    .limit(MAX_WRITERS),
);

export const dropOps = operations("drop", {
  noteRemoteWrite: writing(async (db, write: DropWrite & { party: string; turn: string }) => {
    const { resources, effect, party, turn } = write;
    const query = JSON.stringify(write.query);
    if (effect !== "add")
      await db
        .deleteFrom("remote_writes")
        .where("resource", "=", resources[0] ?? null)
        .where("query", "=", query)
        .execute();
    for (const resource of effect === "remove" ? [] : resources)
      await addWrite.run(db, { resource, query, query_digest: sha256(query), party, turn });
  }),

  /** The latest writes of other parties. */
  remoteWrites: reading(async (db, { resources, party }: { resources: string[]; party: string }) => {
    const writes: EarlierWrite[] = [];
    for (const resource of resources) {
      for (const row of await writesOfOthers.all(db, { resource, party })) {
        const query = JSON.parse(row.query) as Access["query"];
        writes.push({ turn: row.turn, query, scope: JSON.parse(row.scope) as Scope });
      }
    }
    return writes;
  }),

  decoyKey: reading(installationKey),

  /** It signs decoys, and opens nothing. */
  makeDecoyKey: writing(makeInstallationKey),
});
