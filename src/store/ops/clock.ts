import { HOST_CHAIN } from "../chain.ts";
import { reading, writing } from "../db.ts";
import { note } from "./record.ts";

export const clockOperations = {
  /** The time by which the store's deadlines fall due. */
  clock: reading((db) => Promise.resolve(db.now)),

  /**
   * After a step back, deadlines move with the clock, or an approval would last and a reply would wait
   * that much longer. Several hosts may each move them: too early is the safe side for all of these.
   */
  clockStepped: writing(async (db, { byMs, summary }: { byMs: number; summary: string }) => {
    await note(db, HOST_CHAIN, { kind: "clock", summary, data: { by_ms: byMs } });
    if (byMs > 0) return;
    await db.run("UPDATE grants SET expires_at = expires_at + ? WHERE state IN ('open', 'approved')", byMs);
    await db.run("UPDATE credentials SET expires_at = expires_at + ? WHERE kind <> 'token'", byMs);
    await db.run("UPDATE outbox SET next_at = next_at + ? WHERE next_at IS NOT NULL", byMs);
    await db.run("UPDATE turns SET ready_at = ready_at + ? WHERE ready_at > 0", byMs);
  }),
};
