import { setTimeout as sleep } from "node:timers/promises";
import { withAudience } from "../../engine/audiences/settle.ts";
import { Asker } from "../../engine/grants/asker.ts";
import { grantOps } from "../../engine/grants/sql.ts";
import type { HeldLease } from "../../engine/leases/leases.ts";
import { openTurn } from "../../engine/marked-store.ts";
import { type Finish, queueOps } from "../../engine/queue/sql.ts";
import { recordOps } from "../../engine/record/sql.ts";
import { turnOps } from "../../engine/turns/sql.ts";
import { BulkheadError, codeOf, messageOf } from "../../lib/errors.ts";
import { sha256 } from "../../lib/ids.ts";
import { cut } from "../../lib/text.ts";
import { formatDuration } from "../../lib/units.ts";
import { TrafficObserver } from "../../oversight/findings/traffic.ts";
import { isExo } from "../../plugins/runtimes/exo/settings.ts";
import { runExo } from "../../plugins/runtimes/exo/turn.ts";
import { Meter } from "../../plugins/tools/model/meter.ts";
import { Door } from "../door/door.ts";
import { Recorder } from "../door/recorder.ts";
import { bindPolicy, NO_RULES } from "../policy/policy.ts";
import { Marks } from "../secrets/marks.ts";
import type { NewEntry } from "../types/entry.ts";
import type { GrantRequest } from "../types/grant.ts";
import type { Observation } from "../types/observation.ts";
import type { Trigger } from "../types/trigger.ts";
import { type ClaimedTurn, type Outcome, type Turn, TurnEnded } from "../types/turn.ts";
import { type AgentRun, type Attachment, runAgent } from "./agent-run.ts";
import type { HostServices, TurnContext, TurnPart } from "./context.ts";
import { withRehearsal } from "./dry-run.ts";
import { withLookups } from "./lookups.ts";
import { PARTS } from "./parts.ts";
import { passGate } from "./preflight/gate.ts";

const MAX_REASON = 2000;
const MAX_REPLY = 2 ** 20;
const RETRY_FINISH_MS = 500;

/** The life of one claimed turn. Resolves to the turn as it was stored: ended, or waiting for a grant. */
export async function runTurn(
  host: HostServices,
  trigger: Trigger | undefined,
  claimed: ClaimedTurn,
  held: HeldLease,
  /** Given for a turn in the foreground. */
  attachment?: Attachment,
): Promise<Turn> {
  const { turn, lease } = claimed;
  const { store, events, vault } = host;
  const { signal, stop } = held;
  const marks = Marks.of(host);
  const opened = openTurn(marks, claimed);
  const recorder = new Recorder({
    redactor: vault.redactor,
    maxEntries: trigger?.limits.actions ?? 0,
    write: (entries) => store.run(recordOps.append, { lease, entries }),
    onEntry: (entry) => events.emit("entry", turn, entry),
    onFull: () =>
      stop(
        new BulkheadError(
          "limit_actions",
          "The turn filled its record. If it needs more entries, raise limits.actions.",
        ),
      ),
  });
  const asker = new Asker(host, lease);
  const door = new Door(bindPolicy(trigger?.rules ?? NO_RULES, opened.turn.scope), {
    recorder,
    isLive: () => held.isLive(),
    asker,
  });
  const meter = trigger && new Meter(store, trigger.name, trigger.limits, host.config.prices);

  let run: AgentRun = {};
  let outcome: Outcome;
  try {
    if (!trigger || !meter || trigger.agent.name !== turn.agent) {
      throw new TurnEnded(
        "refused",
        `The config no longer has the trigger "${turn.trigger}" with the agent "${turn.agent}".`,
      );
    }
    if (!marks.canOpen(JSON.stringify([turn.scope, turn.origin])))
      throw new TurnEnded(
        "refused",
        "Its scope was stored without a text that was also a secret, and this host no longer has that secret. Send the event again.",
      );
    const begun = await withRehearsal({ ...opened, host, trigger, door, signal, stop });
    const context = await withAudience(await withLookups(begun));
    const passage = await passGate(context);
    signal.throwIfAborted();
    if (passage.kind === "wait")
      return await park(context, await recorder.close(), passage.request, attachment !== undefined);

    events.emit("started", turn);
    asker.deadline = performance.now() + trigger.limits.time;
    run = await runWithParts(context, passage.observed, meter, attachment ?? {});
    outcome = {
      status: run.failure === undefined ? "succeeded" : "failed",
      reason: run.failure,
      reply: run.reply,
    };
  } catch (error) {
    const cause: unknown = signal.aborted ? signal.reason : error;
    outcome = { status: cause instanceof TurnEnded ? cause.status : "failed", reason: messageOf(cause) };
  }

  await asker.close();

  // Others' secrets stay in the reply, which a chat or a peer must get whole. The store marks them.
  const reply =
    trigger && outcome.reply && cut(vault.redactor.ofTurn(trigger).text(outcome.reply), MAX_REPLY);
  const ended = await finish(host, held, {
    lease,
    entries: await recorder.close(),
    transcript: run.transcript,
    outcome: {
      status: outcome.status,
      reason: outcome.reason && cut(vault.redactor.text(outcome.reason, { clipped: true }), MAX_REASON),
      reply,
      usage: meter?.total(run.costUsd),
      refusals: door.refusals,
    },
  });
  events.emit("ended", ended);
  return ended;
}

async function park(
  { host, lease }: TurnContext,
  entries: NewEntry[],
  request: GrantRequest,
  reserved: boolean,
): Promise<Turn> {
  const { turn, grant } = await host.store.run(grantOps.park, {
    lease,
    request,
    reserved,
    entries,
  });
  if (turn.status === "waiting") host.events.emit("asked", grant);
  else host.events.emit("ended", turn);
  return turn;
}

async function runWithParts(
  context: TurnContext,
  observed: Observation,
  meter: Meter,
  attachment: Attachment,
): Promise<AgentRun> {
  const { host, trigger, lease, door } = context;
  const { time } = trigger.limits;
  const tooLong = `The turn reached its time limit of ${formatDuration(time)}. If it needs more, raise limits.time.`;
  const timer = setTimeout(() => context.stop(new BulkheadError("limit_time", tooLong)), time);
  const parts: TurnPart[] = [];
  try {
    const policy = host.vault.redactor.value(door.policy);
    const data = {
      runtime: trigger.agent.runtime,
      host: lease.owner,
      policy_sha256: sha256(JSON.stringify(policy)),
    };
    const entries = [{ kind: "started", at: Date.now(), summary: `${trigger.agent.name} started`, data }];
    const stored = host.store.run(queueOps.start, { lease, policy, entries });
    stored.catch((error: Error) => context.stop(error));

    if (isExo(trigger.agent)) {
      await stored;
      const run = await runExo(context, trigger.agent, observed);
      context.signal.throwIfAborted();
      return run;
    }
    const observer = new TrafficObserver(context);
    parts.push({ close: () => observer.idle() });
    const watched = { ...context, door: door.with({ observer }) };
    for (const makePart of PARTS) {
      const part = await makePart(watched, observed);
      if (part) parts.push(part);
    }
    const run = await runAgent(watched, { parts, meter, attachment, stored });
    context.signal.throwIfAborted();
    return run;
  } finally {
    clearTimeout(timer);
    await Promise.allSettled(parts.map(async (part) => part.close?.()));
  }
}

/** Keeps trying through a full disk or a locked database, for as long as the lease could still hold. */
async function finish({ store, events }: HostServices, held: HeldLease, ending: Finish): Promise<Turn> {
  for (let first = true; ; first = false) {
    try {
      return await store.run(queueOps.finish, ending);
    } catch (error) {
      if (codeOf(error) === "lease_lost") return store.run(turnOps.turn, ending.lease.turn);
      if (held.hasLapsed()) throw error;
      if (first)
        events.emit(
          "problem",
          `The end of turn ${ending.lease.turn} cannot be stored yet. ${messageOf(error)}`,
        );
      await sleep(RETRY_FINISH_MS);
    }
  }
}
