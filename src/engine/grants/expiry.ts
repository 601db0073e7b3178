import type { Turn } from "../../core/types/turn.ts";
import type { Store } from "../../store/store.ts";
import { grantOps } from "./sql.ts";

/** Hosts and commands both call this, so a request expires whether or not a host runs. */
export async function expireGrants(store: Store): Promise<Turn[]> {
  const ended: Turn[] = [];
  while (await store.run(grantOps.areGrantsDue)) ended.push(...(await store.run(grantOps.expireGrants)));
  return ended;
}
