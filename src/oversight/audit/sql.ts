import { type ChainHead, HOST_CHAIN, type StoredEntry } from "../../core/door/chain.ts";
import type { TurnInput } from "../../core/types/turn.ts";
import { headOf } from "../../engine/record/sql.ts";
import { CLAIM_KINDS, claimProblems } from "../../engine/record/turn-claims.ts";
import type { TurnRow } from "../../engine/turns/rows.ts";
import { type Db, operations, reading } from "../../store/db.ts";

const MAX_OPEN_HEADS = 1000;
/** The host chain vouches for a turn only once it has ended. Running turns come first; each query has an index. */
const OPEN_TURNS = [
  "SELECT id FROM turns WHERE lease_expires IS NOT NULL",
  "SELECT turn AS id FROM grants WHERE state IN ('open', 'approved')",
  "SELECT id FROM turns WHERE ready_at IS NOT NULL AND paused = 0",
  "SELECT id FROM turns WHERE status = 'queued'",
];

async function problemsOf(db: Db, row: TurnRow): Promise<string[]> {
  const kinds = CLAIM_KINDS.map(() => "?").join(", ");
  const sql = `SELECT * FROM entries WHERE chain = ? AND kind IN (${kinds}) ORDER BY seq`;
  const stored = await db.get<{ policy: string }>("SELECT policy FROM turn_policies WHERE turn = ?", row.id);
  return claimProblems({
    row,
    input: await db.get<TurnInput>("SELECT payload, prompt FROM turn_inputs WHERE turn = ?", row.id),
    policy: stored?.policy,
    entries: await db.all<StoredEntry>(sql, row.id, ...CLAIM_KINDS),
  });
}

export const auditOps = operations("audit", {
  /** What a signed checkpoint vouches for, as of one moment. */
  heads: reading(async (db): Promise<ChainHead[]> => {
    const chains = new Set([HOST_CHAIN]);
    for (const sql of OPEN_TURNS) {
      const room = MAX_OPEN_HEADS + 1 - chains.size;
      for (const { id } of await db.all<{ id: string }>(`${sql} LIMIT ?`, room)) chains.add(id);
    }
    const heads: ChainHead[] = [];
    for (const chain of chains) heads.push({ chain, ...(await headOf(db, chain)) });
    return heads.filter(({ seq }) => seq > 0);
  }),

  /** Compares a page of turns with their chains. `last` is absent after the last page. */
  checkTurns: reading(async (db, { after, limit }: { after: number | null; limit: number }) => {
    const sql = "SELECT * FROM turns WHERE seq > ? ORDER BY seq LIMIT ?";
    const rows = await db.all<TurnRow>(sql, after ?? -Number.MAX_VALUE, limit);
    const problems: { id: string; problem: string }[] = [];
    for (const row of rows)
      problems.push(...(await problemsOf(db, row)).map((problem) => ({ id: row.id, problem })));
    return { problems, last: rows.at(-1)?.seq };
  }),

  turnsWithoutRow: reading(async (db, ids: string[]) => {
    const missing: string[] = [];
    for (const id of ids) if (!(await db.get("SELECT 1 FROM turns WHERE id = ?", id))) missing.push(id);
    return missing;
  }),
});
