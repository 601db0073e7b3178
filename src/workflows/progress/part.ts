import type { RunningTurn, TurnPart } from "../../core/run/part.ts";
import type { Store } from "../../store/store.ts";
import { hasPosted } from "./posted.ts";
import type { Stage } from "./message.ts";
import { mayReply, reportOf, sureAt } from "./report.ts";
import { reportOps } from "./sql.ts";

async function open({ trigger, turn }: RunningTurn, store: Store, stage: Stage): Promise<void> {
  const report = reportOf(trigger, turn);
  if (report) await store.run(reportOps.open, { ...report, stage });
}

/** Before the gate, so that a turn which waits or is refused there is reported too. */
export async function reportClaimed(running: RunningTurn, store: Store): Promise<void> {
  if (sureAt(running.trigger) !== "checkout") await open(running, store, "queued");
}

export async function progressPart(running: RunningTurn, store: Store): Promise<TurnPart> {
  const part = { readersOfReply: () => readersOfReply(running, store) };
  if (sureAt(running.trigger) === "checkout")
    return { ...part, afterCheckout: () => open(running, store, "running") };
  await open(running, store, "running");
  return part;
}

/** The reply is posted only if the agent has posted nothing itself. */
async function readersOfReply(
  { trigger, turn, door }: RunningTurn,
  store: Store,
): Promise<string | undefined> {
  const report = reportOf(trigger, turn);
  if (!report?.hasComment || !mayReply(trigger)) return undefined;
  await door.recorder.flush();
  return hasPosted((await store.run(reportOps.turn, turn.id)).posts, report.routes) ? undefined : "the forge";
}
