// What lists, charts and metrics read. None of it costs more as the record grows.
import type { Scope } from "../../core/types/scope.ts";
import type { EndStatus, Outcome, Turn, TurnStatus } from "../../core/types/turn.ts";
import { readsTurn, turnsNear } from "../../oversight/people/readable-sql.ts";
import type { Reader } from "../../oversight/people/reader.ts";
import { type Db, operations, reading } from "../../store/db.ts";
import { toTurn, type TurnRow } from "./rows.ts";

/** With filters that no one index covers, a page looks at about this many turns, and may come back short. */
export const MAX_SCANNED_TURNS = 500;

export interface TurnFilter {
  limit: number;
  agent?: string;
  trigger?: string;
  status?: TurnStatus;
  /** Such as `pr=17`. */
  scope?: string;
  reader?: Reader;
}

type Lane = Pick<TurnFilter, "agent" | "trigger" | "status">;

/** `next` is null after the last page. */
export interface Page<Item> {
  items: Item[];
  next: number | null;
}

export interface Totals {
  turns: number;
  refusals: number;
  tokens: number;
  spend: number;
}

export async function indexScope(db: Db, id: string, scope: Scope): Promise<void> {
  for (const [name, value] of Object.entries(scope))
    await db.run(
      "INSERT INTO turn_scopes SELECT ?, seq FROM turns WHERE id = ? ON CONFLICT DO NOTHING",
      `${name}=${value}`,
      id,
    );
}

export async function countEnded(
  db: Db,
  row: TurnRow,
  { status, usage, refusals = row.refusals }: Pick<Outcome, "status" | "usage" | "refusals">,
): Promise<void> {
  const tokens = usage
    ? usage.input_tokens + usage.output_tokens + usage.cache_read_tokens + usage.cache_write_tokens
    : 0;
  await db.run(
    `INSERT INTO daily_turns VALUES (?, ?, ?, 1, ?, ?, ?, ?) ON CONFLICT (trigger, day, status) DO UPDATE
     SET turns = daily_turns.turns + 1, refusals = daily_turns.refusals + excluded.refusals,
         tokens = daily_turns.tokens + excluded.tokens, spend = daily_turns.spend + excluded.spend,
         run_ms = daily_turns.run_ms + excluded.run_ms`,
    ...[row.trigger, new Date(db.now).toISOString().slice(0, 10), status, refusals, plausible(tokens)],
    ...[plausible(usage?.cost_usd ?? 0), Math.max(0, db.now - (row.started_at ?? db.now))],
  );
}

/** A cost may be the agent's claim. An absurd one must not break the sums, or the storing of the turn's end. */
function plausible(amount: number): number {
  return amount >= 0 && amount <= 1e10 ? amount : 0;
}

/** The filters that each fit one index, and together cover all that the reader may find. */
function lanesOf({ agent, trigger, status, reader }: TurnFilter): Lane[] {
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
async function candidates(db: Db, filter: TurnFilter, before: number, limit: number): Promise<TurnRow[]> {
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
export async function turnPage(db: Db, filter: TurnFilter & { cursor?: number }): Promise<Page<Turn>> {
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

const SUMS = "SUM(turns) AS turns, SUM(refusals) AS refusals, SUM(tokens) AS tokens, SUM(spend) AS spend";

export const timelineOps = operations("timeline", {
  turnPage: reading(turnPage),

  /** By the UTC day on which turns ended. A day with none has no row. */
  dailyTotals: reading((db, { trigger, since }: { trigger: string; since: string }) =>
    db.all<Totals & { day: string; failed: number }>(
      `SELECT day, ${SUMS}, SUM(CASE WHEN status IN ('failed', 'interrupted') THEN turns ELSE 0 END) AS failed
       FROM daily_turns WHERE trigger = ? AND day >= ? GROUP BY day`,
      ...[trigger, since],
    ),
  ),

  /** Of all hosts on this data folder, since it was made. */
  totals: reading(async (db) => ({
    ended: await db.all<Totals & { trigger: string; status: EndStatus; run_ms: number }>(
      `SELECT trigger, status, ${SUMS}, SUM(run_ms) AS run_ms FROM daily_turns GROUP BY trigger, status`,
    ),
    open: await db.all<{ trigger: string; total: number }>("SELECT trigger, total FROM open_turns"),
    oldestReadyAt:
      (
        await db.get<{ at: number | null }>(
          "SELECT MIN(ready_at) AS at FROM turns WHERE ready_at IS NOT NULL AND paused = 0",
        )
      )?.at ?? null,
  })),
});
