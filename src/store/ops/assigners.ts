import { linkOf } from "../../sources/peer/chain.ts";
import type { Db } from "../db.ts";
import { toTurn, type TurnRow } from "./turn-rows.ts";

/** Who else is told of a finding: the people behind its turns' tasks, and whoever was told before. */
export async function alsoTold(db: Db, finding: string, rows: (TurnRow | undefined)[]): Promise<string[]> {
  const before = await db.get<{ owners: string }>("SELECT owners FROM findings WHERE id = ?", finding);
  const assigners = rows.flatMap((row) => (row ? linkOf(toTurn(row)).assigners : []));
  return [...(JSON.parse(before?.owners ?? "[]") as string[]), ...assigners];
}
