import { existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { queueOps } from "../../../engine/queue/sql.ts";
import type { Store } from "../../../store/store.ts";

/** Removes the files by which the ledger knows of running turns, for turns whose host did not live to. */
export async function sweepLedger(data: string, store: Store): Promise<void> {
  const live = join(data, "ledger", "live");
  const names = existsSync(live) ? readdirSync(live) : [];
  // Asked after the listing: a turn has its lease before it has its file.
  const running = await store.run(queueOps.leases);
  for (const name of names)
    if (!running.some(({ turn }) => name.endsWith(`-${turn}`))) rmSync(join(live, name), { force: true });
}
