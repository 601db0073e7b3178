import type { GateReport } from "../../core/types/observation.ts";
import { operations, reading, writing } from "../../store/db.ts";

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
});
