import { linkOf } from "../../engine/turns/lineage.ts";
import { toTurn, type TurnRow } from "../../engine/turns/rows.ts";
import type { Db } from "../../store/db.ts";

/** The people behind the tasks that led to these turns. */
export function assignersOf(rows: readonly (TurnRow | undefined)[]): string[] {
  return [...new Set(rows.flatMap((row) => (row ? linkOf(toTurn(row)).assigners : [])))];
}

export async function toldBefore(db: Db, finding: string): Promise<string[]> {
  const before = await db.get<{ owners: string }>("SELECT owners FROM findings WHERE id = ?", finding);
  return JSON.parse(before?.owners ?? "[]") as string[];
}
