import type { Store } from "../store/store.ts";
import type { Turn } from "../turns/turn.ts";

/** Hosts and commands both call this, so a request expires whether or not a host runs. */
export async function expireGrants(store: Store): Promise<Turn[]> {
  const ended: Turn[] = [];
  while (await store.areGrantsDue()) ended.push(...(await store.expireGrants()));
  return ended;
}
