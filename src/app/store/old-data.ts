import type { Trigger } from "../../core/types/trigger.ts";
import { audienceOps } from "../../engine/audiences/sql.ts";
import type { Store } from "../../store/store.ts";

/** Before the first turn on a store of format 1, gives what its turns left to their audiences. */
export async function sortOldData(store: Store, triggers: ReadonlyMap<string, Trigger>): Promise<void> {
  if (!(await store.run(audienceOps.isUnsorted))) return;
  await store.run(
    audienceOps.sortByAudience,
    [...triggers.values()].map(({ audience, peer, shares }) => ({
      audience,
      isPeer: peer !== undefined,
      hasOwnShare: shares.some(({ mode }) => mode === "own"),
    })),
  );
}
