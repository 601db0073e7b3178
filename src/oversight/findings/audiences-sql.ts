import { partyOf } from "../../core/audience/party.ts";
import type { AudienceToday } from "../../engine/hooks.ts";
import type { Db } from "../../store/db.ts";

/** Or else a pull request's next turn would get a finding for reading its own earlier comment. */
export async function sortWrites(db: Db, today: AudienceToday): Promise<void> {
  const tables = {
    remote_writes:
      "other.resource = remote_writes.resource AND other.query_digest = remote_writes.query_digest",
    share_writers: "other.path = share_writers.path",
  };
  for (const [table, samePlace] of Object.entries(tables)) {
    const sql = `UPDATE ${table} SET party = ? WHERE turn = ?
                 AND NOT EXISTS (SELECT 1 FROM ${table} AS other WHERE ${samePlace} AND other.party = ?)`;
    for (const { turn } of await db.all<{ turn: string }>(`SELECT DISTINCT turn FROM ${table}`)) {
      const writer = await today(turn);
      if (!writer) continue;
      const party = partyOf(writer);
      await db.run(sql, party, turn, party);
    }
  }
}
