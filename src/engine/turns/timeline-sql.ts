// What lists, charts and metrics read. None of it costs more as the record grows.
import type { Scope } from "../../core/types/scope.ts";
import type { EndStatus, Outcome } from "../../core/types/turn.ts";
import { type Db, operations, reading } from "../../store/db.ts";
import type { TurnRow } from "./rows.ts";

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

const SUMS = "SUM(turns) AS turns, SUM(refusals) AS refusals, SUM(tokens) AS tokens, SUM(spend) AS spend";

export const timelineOps = operations("timeline", {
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
