import type { Turn } from "../../core/types/turn.ts";
import { toTurn, type TurnRow } from "../../engine/turns/rows.ts";
import type { TurnFilter } from "../../engine/turns/sql.ts";
import { type Db, operations, reading } from "../../store/db.ts";
import { readsTurn, turnsNear } from "../people/readable-sql.ts";
import type { Reader } from "../people/reader.ts";

/** With filters that no one index covers, a page looks at about this many turns, and may come back short. */
export const MAX_SCANNED_TURNS = 500;

type PageFilter = TurnFilter & { reader?: Reader };
type Lane = Pick<PageFilter, "agent" | "trigger" | "status">;

/** `next` is null after the last page. */
export interface Page<Item> {
  items: Item[];
  next: number | null;
}

/** The filters that each fit one index, and together cover all that the reader may find. */
function lanesOf({ agent, trigger, status, reader }: PageFilter): Lane[] {
  if (!reader) return [{ agent, trigger, status }];
  if (trigger !== undefined && [...reader.triggers, ...reader.peerTriggers].includes(trigger))
    return [{ trigger, status }];
  if (agent !== undefined && reader.agents.includes(agent)) return [{ agent, status }];
  return [
    ...reader.agents.map((own) => ({ agent: own, status })),
    ...reader.peerTriggers.map((peer) => ({ trigger: peer, status })),
  ];
}

/** The latest `limit` turns that may fit the filter. */
async function candidates(db: Db, filter: PageFilter, before: number, limit: number): Promise<TurnRow[]> {
  if (filter.scope !== undefined) {
    const near = turnsNear(filter.reader);
    const sql = `SELECT turns.* FROM turn_scopes JOIN turns ON turns.seq = turn_scopes.seq
                 WHERE pair = ? AND turn_scopes.seq < ? AND ${near.sql} ORDER BY turn_scopes.seq DESC LIMIT ?`;
    return db.all(sql, filter.scope, before, ...near.values, limit);
  }
  const found = new Map<number, TurnRow>();
  for (const lane of lanesOf(filter))
    for (const row of await alongIndex(db, lane, before, limit)) found.set(row.seq, row);
  return [...found.values()].sort((a, b) => b.seq - a.seq).slice(0, limit);
}

function alongIndex(
  db: Db,
  { agent, trigger, status }: Lane,
  before: number,
  limit: number,
): Promise<TurnRow[]> {
  const columns = Object.entries({ ...(trigger === undefined ? { agent } : { trigger }), status }).flatMap(
    ([column, value]) => (value === undefined ? [] : [{ column, value }]),
  );
  const where = columns.map(({ column }) => `${column} = ? AND `).join("");
  return db.all(
    `SELECT * FROM turns WHERE ${where}seq < ? ORDER BY seq DESC LIMIT ?`,
    ...columns.map(({ value }) => value),
    before,
    limit,
  );
}

/** Newest first. */
export async function turnPage(db: Db, filter: PageFilter & { cursor?: number }): Promise<Page<Turn>> {
  const items: Turn[] = [];
  const batch = Math.max(filter.limit + 1, 50);
  let before = filter.cursor ?? Number.MAX_SAFE_INTEGER;
  for (let scanned = 0; scanned < MAX_SCANNED_TURNS; scanned += batch) {
    const rows = await candidates(db, filter, before, batch);
    for (const row of rows) {
      const fits = (["agent", "trigger", "status"] as const).every(
        (key) => (filter[key] ?? row[key]) === row[key],
      );
      if (fits && readsTurn(filter.reader, row)) {
        if (items.length === filter.limit) return { items, next: before };
        items.push(toTurn(row));
      }
      before = row.seq;
    }
    if (rows.length < batch) return { items, next: null };
  }
  return { items, next: before };
}

export const pageOps = operations("page", {
  turnPage: reading(turnPage),
});
