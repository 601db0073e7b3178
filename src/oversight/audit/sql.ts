import { type ChainHead, HOST_CHAIN } from "../../core/door/chain.ts";
import { headOf } from "../../engine/record/sql.ts";
import { CLAIM_KINDS, claimProblems } from "../../engine/record/turn-claims.ts";
import type { TurnRow } from "../../engine/turns/rows.ts";
import { type Db, operations, reading } from "../../store/db.ts";
import { prepared, type Slots } from "../../store/prepared.ts";

const MAX_OPEN_HEADS = 1000;

/** The host chain vouches for a turn only once it has ended. Running turns come first; each query has an index. */
function openTurns(db: Db): { limit(most: number): { execute(): Promise<{ id: string }[]> } }[] {
  const turns = db.selectFrom("turns").select("id");
  return [
    turns.where("lease_expires", "is not", null),
    db
      .selectFrom("grants")
      .select("turn as id")
      .where("state", "in", [db.sql.lit("open" as const), db.sql.lit("approved" as const)]),
    turns.where("ready_at", "is not", null).where("paused", "=", db.sql.lit(0)),
    turns.where("status", "=", db.sql.lit("queued")),
  ];
}

type OfTurn = Slots<{ id: string }>;
const policyOf = prepared((db, { id }: OfTurn) =>
  db.selectFrom("turn_policies").select("policy").where("turn", "=", id),
);
const inputOf = prepared((db, { id }: OfTurn) =>
  db.selectFrom("turn_inputs").select(["payload", "prompt"]).where("turn", "=", id),
);
const claimsOf = prepared((db, { id }: OfTurn) =>
  db
    .selectFrom("entries")
    .selectAll()
    .where("chain", "=", id)
    .where("kind", "in", CLAIM_KINDS)
    .orderBy("seq"),
);
const turnWith = prepared((db, { id }: OfTurn) => db.selectFrom("turns").select("id").where("id", "=", id));

async function problemsOf(db: Db, row: TurnRow): Promise<string[]> {
  const { id } = row;
  return claimProblems({
    row,
    input: await inputOf.get(db, { id }),
    policy: (await policyOf.get(db, { id }))?.policy,
    entries: await claimsOf.all(db, { id }),
  });
}

export const auditOps = operations("audit", {
  /** What a signed checkpoint vouches for, as of one moment. */
  heads: reading(async (db): Promise<ChainHead[]> => {
    const chains = new Set([HOST_CHAIN]);
    for (const query of openTurns(db)) {
      const room = MAX_OPEN_HEADS + 1 - chains.size;
      for (const { id } of await query.limit(room).execute()) chains.add(id);
    }
    const heads: ChainHead[] = [];
    for (const chain of chains) heads.push({ chain, ...(await headOf(db, chain)) });
    return heads.filter(({ seq }) => seq > 0);
  }),

  /** Compares a page of turns with their chains. `last` is absent after the last page. */
  checkTurns: reading(async (db, { after, limit }: { after: number | null; limit: number }) => {
    const rows = await db
      .selectFrom("turns")
      .selectAll()
      .where("seq", ">", after ?? -Number.MAX_VALUE)
      .orderBy("seq")
      .limit(limit)
      .execute();
    const problems: { id: string; problem: string }[] = [];
    for (const row of rows)
      problems.push(...(await problemsOf(db, row)).map((problem) => ({ id: row.id, problem })));
    return { problems, last: rows.at(-1)?.seq };
  }),

  turnsWithoutRow: reading(async (db, ids: string[]) => {
    const missing: string[] = [];
    for (const id of ids) if (!(await turnWith.get(db, { id }))) missing.push(id);
    return missing;
  }),
});
