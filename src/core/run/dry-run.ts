import { rehearsalOps } from "../../engine/turns/dry-run-sql.ts";
import { isExo } from "../../plugins/runtimes/exo/settings.ts";
import { EXO_IS_NOT_REHEARSED, isDry } from "../door/dry-run.ts";
import { TurnEnded } from "../types/turn.ts";
import type { TurnContext } from "./context.ts";

/** A turn is dry if it was admitted so, or if its trigger is so when it starts. Nothing makes it real again. */
export async function withRehearsal(context: TurnContext): Promise<TurnContext> {
  const { host, trigger, turn, lease, door } = context;
  if (!isDry(turn) && !trigger.dryRun) return context;
  const marked = isDry(turn) ? turn : await host.store.run(rehearsalOps.makeDry, lease);
  if (isExo(trigger.agent)) throw new TurnEnded("refused", EXO_IS_NOT_REHEARSED);
  return { ...context, turn: marked, door: door.with({ dryRun: true }) };
}
