// Failed turns that nobody has dealt with yet.
import { linkOf } from "../../sources/peer/chain.ts";
import type { EndStatus, Origin } from "../../turns/turn.ts";
import { HOST_CHAIN } from "../chain.ts";
import { type Db, writing } from "../db.ts";
import type { InboxSource } from "./inbox.ts";
import { isForeground } from "./notices.ts";
import { note } from "./record.ts";
import { type TurnRow, turnRow } from "./turn-rows.ts";

export const FAILURE_TABLES = `
CREATE TABLE failures (id INTEGER PRIMARY KEY, turn TEXT NOT NULL UNIQUE, trigger TEXT NOT NULL, agent TEXT NOT NULL) STRICT;
CREATE INDEX failures_folded ON failures (trigger, agent, id);`;

/** Whoever ran a turn in the foreground saw it fail. */
export async function noteFailure(db: Db, row: TurnRow, status: EndStatus): Promise<void> {
  if (status !== "failed" && status !== "interrupted") return;
  if (isForeground(JSON.parse(row.origin) as Origin)) return;
  const sql = "INSERT INTO failures (turn, trigger, agent) VALUES (?, ?, ?) ON CONFLICT DO NOTHING";
  await db.run(sql, row.id, row.trigger, row.agent);
}

/** The people behind the tasks that led to a turn, from its stored origin. */
export function assignersIn(origin: string): string[] {
  return linkOf({ id: "", origin: JSON.parse(origin) as Origin, scope: {} }).assigners;
}

export async function forgetFailure(db: Db, turn: string): Promise<void> {
  await db.run("DELETE FROM failures WHERE turn = ?", turn);
}

/** A trigger's failures are one item, which has the id of the latest. */
export const openFailures: InboxSource = async (db, limit) => {
  const rows = await db.all<TurnRow & { total: number }>(
    `SELECT turns.*, total
     FROM (SELECT MAX(id) AS last, COUNT(*) AS total FROM failures GROUP BY trigger, agent ORDER BY MIN(id) LIMIT ?) AS folded
     JOIN failures ON failures.id = last JOIN turns ON turns.id = failures.turn ORDER BY last`,
    limit,
  );
  return rows.map(({ id, agent, trigger, status, reason, origin, ended_at: ended, total }) => ({
    ...{ id, kind: "failed", turn: id, agent, agents: [agent], summary: reason ?? status },
    ...{ created_at: new Date(ended ?? db.now).toISOString(), trigger, count: total },
    assigners: assignersIn(origin),
  }));
};

export const failureOperations = {
  /** Takes this failure out of the inbox, with its trigger's earlier ones. Those that came since stay. */
  dismiss: writing(async (db, { id, by }: { id: string; by: string }): Promise<{ dismissed: number }> => {
    const { trigger, agent } = await turnRow(db, id);
    const dismissed = await db.run(
      "DELETE FROM failures WHERE trigger = ? AND agent = ? AND id <= (SELECT id FROM failures WHERE turn = ?)",
      ...[trigger, agent, id],
    );
    const summary = `${by} dismissed the failures of ${trigger} up to ${id}, ${dismissed} in all`;
    if (dismissed > 0)
      await note(db, HOST_CHAIN, { kind: "dismiss", summary, data: { by, turn: id, dismissed } });
    return { dismissed };
  }),
};
