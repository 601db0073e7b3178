import type { Place } from "../../contracts/source.ts";
import { hasEnded } from "../../core/types/turn.ts";
import { sha256 } from "../../lib/ids.ts";
import { type Db, operations, reading, writing } from "../../store/db.ts";
import { hooksOf } from "../../store/facet.ts";
import { findRow, insertRow, type Row, updateRows } from "../../store/rows.ts";
import { endTurn } from "../turns/lifecycle.ts";
import { isRepeatable } from "../turns/machine.ts";
import { findTurn } from "../turns/rows.ts";
import { newerOf } from "./place.ts";
import { supersededBy } from "./replaced.ts";

declare module "../../store/facet.ts" {
  interface Hooks {
    /** A newer event does this turn's work, so nobody need be told how it ended. */
    turnOvertaken?(db: Db, turn: string): Promise<void>;
  }
}

/** Events of unknown order are all kept. An event is compared with this many, the latest. */
export const MAX_RIVALS = 100;

/** Those of a line that nothing has replaced. */
function standing(db: Db, line: string): Promise<Row<"turn_places">[]> {
  return db
    .selectFrom("turn_places")
    .selectAll()
    .where("line", "=", line)
    .where("newer", "is", null)
    .orderBy("turn", "desc")
    .limit(MAX_RIVALS)
    .execute();
}

async function overtake(db: Db, id: string, newer: string): Promise<void> {
  const row = await findTurn(db, id);
  await updateRows(db, "turn_places", { turn: id }, { newer });
  if (!row) return;
  for (const hooks of hooksOf(db)) await hooks.turnOvertaken?.(db, id);
  if (hasEnded(row.status) || !isRepeatable(row)) return;
  // From here on its first write is refused, and its host stops it.
  if (row.status === "running")
    await updateRows(db, "turns", { id }, { cancelled_by: row.cancelled_by ?? `the newer turn ${newer}` });
  else await endTurn(db, row, supersededBy(newer));
}

/** Has a turn that was just admitted replace the older ones of its line, or end at once if it came late. */
export async function takePlace(db: Db, turn: string, place: Place): Promise<void> {
  const others = await standing(db, place.line);
  if (others.length > 0) await db.alone();
  await insertRow(db, "turn_places", { ...place, turn, newer: null });
  const newer = others.find((other) => newerOf(other, place) === "earlier");
  if (newer) return overtake(db, turn, newer.turn);
  for (const other of others) {
    if (newerOf(other, place) !== "arrived") continue;
    // Or whoever can cause events for a commit could keep its turn from ever finishing.
    const isSameCommit = place.revision !== null && place.revision === other.revision;
    if (!isSameCommit || (await findTurn(db, other.turn))?.status !== "running")
      await overtake(db, other.turn, turn);
  }
}

/** The turns of its line for other commits, where the events do not tell which is the newer. */
async function rivalsOf(db: Db, turn: string): Promise<Row<"turn_places">[]> {
  const own = await findRow(db, "turn_places", { turn });
  return own ? (await standing(db, own.line)).filter(({ revision }) => revision !== own.revision) : [];
}

export const supersedeOps = operations("supersede", {
  rivals: reading(async (db, turn: string) => (await rivalsOf(db, turn)).map((rival) => rival.turn)),

  /** Lets the turn for the commit that the forge calls the latest replace this one. False if there is none. */
  yieldTo: writing(async (db, { turn, commit }: { turn: string; commit: string }) => {
    const newer = (await rivalsOf(db, turn)).find(({ revision }) => revision === sha256(commit));
    if (newer) await overtake(db, turn, newer.turn);
    return newer !== undefined;
  }),

  /**
   * Has a turn replace these rivals, if the forge calls its commit the latest. They must be from before the
   * forge was asked: its answer says nothing of an event that came since.
   */
  prevail: writing(async (db, { turn, commit, over }: { turn: string; commit: string; over: string[] }) => {
    const own = await findRow(db, "turn_places", { turn });
    if (own?.newer !== null || own.revision !== sha256(commit)) return;
    for (const rival of await rivalsOf(db, turn))
      if (over.includes(rival.turn)) await overtake(db, rival.turn, turn);
  }),
});
