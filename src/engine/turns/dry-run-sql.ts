import { isDry } from "../../core/door/dry-run.ts";
import type { Lease, Turn } from "../../core/types/turn.ts";
import { type Db, operations, writing } from "../../store/db.ts";
import type { NewLetter } from "../outbox/sql.ts";
import { checkpoint, note } from "../record/sql.ts";
import { findTurn, leasedRow, toTurn } from "./rows.ts";

/** Puts a dry turn's letter on its record, in place of the outbox. False for any other letter. */
export async function holdLetter(db: Db, { turn, kind, summary, body }: NewLetter): Promise<boolean> {
  const row = turn === undefined ? undefined : await findTurn(db, turn);
  if (!row || !isDry(toTurn(row))) return false;
  const data = { action: "letter", kind, letter: body };
  await checkpoint(db, row.id, await note(db, row.id, { kind: "held", summary, data }));
  return true;
}

export const rehearsalOps = operations("rehearsal", {
  /** For a turn that was queued before its trigger became `dry_run`. */
  makeDry: writing(async (db, lease: Lease): Promise<Turn> => {
    const turn = toTurn(await leasedRow(db, lease));
    const origin = { ...turn.origin, dry_run: true };
    await db
      .updateTable("turns")
      .set({ origin: JSON.stringify(origin) })
      .where("id", "=", turn.id)
      .execute();
    await note(db, turn.id, {
      kind: "dry_run",
      summary: "The trigger now has dry_run, so this is a dry run.",
    });
    return { ...turn, origin };
  }),
});
