import type { GateReport } from "../../core/types/observation.ts";
import type { Lease } from "../../core/types/turn.ts";
import { operations, reading, writing } from "../../store/db.ts";
import { leasedRow } from "../turns/rows.ts";

export const gateOps = operations("gate", {
  /** For people to look at. The gate itself never reads it back. */
  saveObservation: writing(async (db, report: GateReport) => {
    const sql = `INSERT INTO observations VALUES (?, ?, ?)
                 ON CONFLICT (agent) DO UPDATE SET report = excluded.report, at = excluded.at`;
    await db.run(sql, report.agent, JSON.stringify(report), db.now);
  }),

  /** The latest of each agent. */
  observations: reading(async (db): Promise<(GateReport & { observed_at: string })[]> => {
    const rows = await db.all<{ report: string; at: number }>("SELECT * FROM observations ORDER BY agent");
    return rows.map(({ report, at }) => ({
      ...(JSON.parse(report) as GateReport),
      observed_at: new Date(at).toISOString(),
    }));
  }),

  /** Takes an Exo conversation for as long as this claim of the turn runs. False while another has it. */
  takeExoConversation: writing(async (db, { lease, name }: { lease: Lease; name: string }) => {
    await leasedRow(db, lease);
    const held = `SELECT 1 FROM exo_conversations AS held JOIN turns ON turns.id = held.turn AND turns.epoch = held.epoch
                  WHERE name = ? AND status = 'running'`;
    if (await db.get(held, name)) return false;
    const take = `INSERT INTO exo_conversations VALUES (?, ?, ?)
                  ON CONFLICT (name) DO UPDATE SET turn = excluded.turn, epoch = excluded.epoch`;
    await db.run(take, name, lease.turn, lease.epoch);
    return true;
  }),
});
