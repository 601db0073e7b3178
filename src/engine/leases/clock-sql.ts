import { HOST_CHAIN, readEntry, type StoredEntry } from "../../core/door/chain.ts";
import { type Db, operations, reading, writing } from "../../store/db.ts";
import { hooksOf } from "../../store/facet.ts";
import { headOf, note } from "../record/sql.ts";
import { LEASE_MS } from "./leases.ts";

/** Hosts that see one step report it within this time, and agree on its size this closely. */
const SAME_STEP = { withinMs: 60_000, sizeMs: 5000 };
const MAX_SCANNED_ENTRIES = 5000;

/** After another step back, the last one's entry lies in the future, so two equal steps stay apart. */
async function isKnownStep(db: Db, byMs: number): Promise<boolean> {
  const last = await db.get<StoredEntry>(
    "SELECT * FROM entries WHERE chain = ? AND seq > ? AND kind = 'clock' ORDER BY seq DESC LIMIT 1",
    ...[HOST_CHAIN, (await headOf(db, HOST_CHAIN)).seq - MAX_SCANNED_ENTRIES],
  );
  if (!last || last.at > db.now || db.now - last.at > SAME_STEP.withinMs) return false;
  return Math.abs(Number(readEntry(last).data.by_ms) - byMs) < SAME_STEP.sizeMs;
}

export const clockOps = operations("clock", {
  /** The time by which the store's deadlines fall due. */
  clock: reading((db) => Promise.resolve(db.now)),

  /**
   * After a step back, deadlines move with the clock, or an approval would last and a reply would wait
   * that much longer. Every host reports the step. One that is very late moves them again: too early is the safe side.
   */
  clockStepped: writing(async (db, { byMs, summary }: { byMs: number; summary: string }) => {
    if (await isKnownStep(db, byMs)) return;
    await note(db, HOST_CHAIN, { kind: "clock", summary, data: { by_ms: byMs } });
    if (byMs > 0) return;
    await db.run("UPDATE grants SET expires_at = expires_at + ? WHERE state IN ('open', 'approved')", byMs);
    await db.run("UPDATE outbox SET next_at = next_at + ? WHERE next_at IS NOT NULL", byMs);
    await db.run("UPDATE turns SET ready_at = ready_at + ? WHERE ready_at > 0", byMs);
    for (const hooks of hooksOf(db)) await hooks.clockSteppedBack?.(db, byMs);
    // Cut, not moved: one that was renewed since the step is right already.
    const latest = db.now + LEASE_MS;
    await db.run("UPDATE turns SET lease_expires = ? WHERE lease_expires > ?", latest, latest);
  }),
});
