// What the console draws beside turns and between agents.
import type { Turn } from "../../core/types/turn.ts";
import { refusalsOnRecord } from "../../engine/queue/sql.ts";
import { operations, reading } from "../../store/db.ts";

const MAX_TRAFFIC_ROWS = 5000;
const ASKING = "SELECT 1 FROM grants WHERE state IN ('open', 'approved') AND state = 'open' AND turn = ?";

export const markOps = operations("mark", {
  /** For each turn, its findings. For one that runs, also its refusals so far, and whether it waits for a person. */
  marksOf: reading(async (db, turns: Pick<Turn, "id" | "status">[]) => {
    const marks: { findings: number; refusals?: number; asking?: boolean }[] = [];
    for (const { id, status } of turns) {
      const sql = "SELECT COUNT(*) AS findings FROM finding_turns WHERE turn = ?";
      marks.push({
        findings: (await db.get<{ findings: number }>(sql, id))?.findings ?? 0,
        ...(status === "running" && {
          refusals: await refusalsOnRecord(db, id),
          asking: (await db.get(ASKING, id)) !== undefined,
        }),
      });
    }
    return marks;
  }),

  /** The latest turns, whose origin says if an agent started them, and the latest posts. Each newest first. */
  latestSends: reading(async (db) => ({
    turns: await db.all<{ agent: string; origin: string; at: number }>(
      `SELECT agent, origin, created_at AS at FROM turns
       WHERE seq > (SELECT MAX(seq) FROM turns) - ? ORDER BY seq DESC`,
      MAX_TRAFFIC_ROWS,
    ),
    posts: await db.all<{ room: string; sender: string; at: number }>(
      "SELECT room, sender, at FROM room_posts ORDER BY at DESC LIMIT ?",
      MAX_TRAFFIC_ROWS,
    ),
  })),
});
