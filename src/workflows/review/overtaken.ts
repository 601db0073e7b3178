// Two pushes within a second have one time, and a CI job's claims have none. Then the forge says which commit is
// the latest. Where it does not, both are reviewed.
import type { EventEmitter } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { ForgeClient } from "../../contracts/forge.ts";
import type { DeliveryNote } from "../../contracts/source.ts";
import { fill } from "../../core/policy/template.ts";
import type { RunningTurn } from "../../core/run/part.ts";
import type { HostClient } from "../../core/types/http.ts";
import type { Trigger } from "../../core/types/trigger.ts";
import { type Turn, TurnEnded } from "../../core/types/turn.ts";
import type { HostEvents } from "../../engine/events.ts";
import { supersedeOps } from "../../engine/supersede/sql.ts";
import { turnOps } from "../../engine/turns/sql.ts";
import { messageOf } from "../../lib/errors.ts";
import { pick } from "../../lib/json.ts";
import type { Store } from "../../store/store.ts";
import { forgeClient, turnClient } from "../forge/client.ts";
import { forgeTarget } from "../forge/target.ts";

/** A forge's API can lag behind an event that it has sent, and would then call an older commit the latest. */
const CATCH_UP_MS = 3000;

interface ArrivalIo {
  readonly config: { triggers: ReadonlyMap<string, Trigger> };
  store: Store;
  events: EventEmitter<HostEvents>;
  http: HostClient;
  forgeLogin: (trigger: Trigger) => Promise<string>;
}

async function latestCommit(
  client: ForgeClient,
  trigger: Trigger,
  { scope, created_at }: Turn,
  signal: AbortSignal,
): Promise<string | undefined> {
  const one = trigger.forge?.forge.pullRequests.one;
  const route = one && fill(one.route, scope);
  if (!one || route === undefined) return undefined;
  const age = Math.max(0, Date.now() - Date.parse(created_at));
  const answer = await sleep(Math.max(0, CATCH_UP_MS - age), route, { signal })
    .then(client)
    .catch(() => undefined);
  const commit = pick(answer?.json ?? null, one.sha);
  return typeof commit === "string" ? commit : undefined;
}

/** Ends a turn that is about to start, if the latest commit has a turn too. */
export async function yieldToLatest(
  running: RunningTurn,
  { store, http }: Pick<ArrivalIo, "store" | "http">,
): Promise<void> {
  const { trigger, turn, signal } = running;
  if (!trigger.forge || (await store.run(supersedeOps.rivals, turn.id)).length === 0) return;
  const commit = await latestCommit(turnClient(running, http), trigger, turn, signal);
  if (commit !== undefined && (await store.run(supersedeOps.yieldTo, { turn: turn.id, commit })))
    throw new TurnEnded("superseded", "The forge has a newer commit.");
}

/** It never ends the turn that has arrived, which asks for itself when it starts. */
async function replaceOlder(
  io: ArrivalIo,
  trigger: Trigger,
  turn: string,
  signal: AbortSignal,
): Promise<void> {
  const { store, http } = io;
  const over = await store.run(supersedeOps.rivals, turn);
  if (over.length === 0) return;
  const arrived = await store.run(turnOps.turn, turn);
  const target = forgeTarget(trigger, arrived.scope);
  if (!target) return;
  const { api, repoApi } = target;
  const client = forgeClient({ api, repoApi, http, login: () => io.forgeLogin(trigger), signal });
  const commit = await latestCommit(client, trigger, arrived, signal);
  if (commit !== undefined) await store.run(supersedeOps.prevail, { turn, commit, over });
}

/** For the turns that would not ask again: those that run, and those that have failed and are in the inbox. */
export function watchArrivals(io: ArrivalIo): { close(): Promise<void> } {
  const asking = new Map<Promise<void>, AbortController>();
  const onDelivery = ({ trigger: name, status, turn }: DeliveryNote): void => {
    const trigger = io.config.triggers.get(name);
    if (status !== "accepted" || turn === undefined || !trigger?.forge || !trigger.supersede) return;
    const stop = new AbortController();
    const asked = replaceOlder(io, trigger, turn, stop.signal)
      .catch((error: unknown) => void io.events.emit("problem", messageOf(error)))
      .finally(() => asking.delete(asked));
    asking.set(asked, stop);
  };
  io.events.on("delivery", onDelivery);
  return {
    async close() {
      io.events.off("delivery", onDelivery);
      for (const stop of asking.values()) stop.abort();
      await Promise.all(asking.keys());
    },
  };
}
