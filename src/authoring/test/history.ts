import type { Config } from "../../config/config.ts";
import { turnOps } from "../../engine/turns/sql.ts";
import type { Store } from "../../store/store.ts";
import { whyOf } from "../explain/judge.ts";
import { replayTurn } from "../learn/replay.ts";
import type { Outcome } from "./config.ts";

const MAX_CHANGES = 1000;

export interface Change {
  trigger: string;
  summary: string;
  was: Outcome;
  now: Outcome;
  /** The rule that now covers it, or the reason for the refusal. */
  why: string;
  /** False when the record clipped or redacted the action, which may itself explain the change. */
  exact: boolean;
  count: number;
  /** The newest turn that did it. */
  turn: string;
}

export interface HistoryReport {
  turns: number;
  actions: number;
  changes: Change[];
  /** Changes beyond those listed. */
  more: number;
  /** Triggers that have turns on the record, and are no longer in the config. */
  removed: string[];
}

/** Replays the newest turns under the config as it is now, and lists each verdict that would differ. */
export async function againstHistory(store: Store, config: Config, limit: number): Promise<HistoryReport> {
  const changes = new Map<string, Change>();
  const removed = new Set<string>();
  const counts = { turns: 0, actions: 0, more: 0 };
  for (const turn of await store.run(turnOps.turns, { limit })) {
    const trigger = config.triggers.get(turn.trigger);
    if (!trigger) {
      removed.add(turn.trigger);
      continue;
    }
    counts.turns++;
    for (const { entry, was, now, isExact } of await replayTurn(store, config, trigger, turn)) {
      counts.actions++;
      if (now.kind === was) continue;
      const key = JSON.stringify([trigger.name, entry.summary, was, now.kind]);
      const known = changes.get(key);
      if (known) known.count++;
      else if (changes.size >= MAX_CHANGES) counts.more++;
      else {
        const why = whyOf(now);
        const change = { trigger: trigger.name, summary: entry.summary, was, now: now.kind, why };
        changes.set(key, { ...change, exact: isExact, count: 1, turn: turn.id });
      }
    }
  }
  return { ...counts, changes: [...changes.values()], removed: [...removed] };
}
