import type { Config } from "../../../config/config.ts";
import { protectedPaths } from "../../../config/protected.ts";
import { messageOf } from "../../../lib/errors.ts";
import { isWithin } from "../../../lib/paths.ts";
import { fail, ok, type Result } from "../../../lib/result.ts";
import { observeExo } from "../../../plugins/runtimes/exo/observe.ts";
import { isExo } from "../../../plugins/runtimes/exo/settings.ts";
import type { GateReport, Observation } from "../../types/observation.ts";
import type { Agent, Trigger } from "../../types/trigger.ts";
import { digestFile } from "./digests.ts";
import { judge } from "./verdict.ts";
import { observeWritable, writableHostPaths } from "./writable.ts";

const READ_WITHIN_MS = 30_000;

/** Reads the live agent and judges it. Nothing is cached. */
export async function readGate(
  config: Config,
  agent: Agent,
  trigger: Trigger | undefined,
  signal?: AbortSignal,
): Promise<GateReport> {
  const reading = await (
    isExo(agent)
      ? observeExo(config, agent, Math.min(READ_WITHIN_MS, trigger?.limits.time ?? Infinity), signal)
      : observeSandboxed(config, agent, trigger)
  ).catch((error: unknown) =>
    fail(`${messageOf(error)}. Correct that, then see \`bulkhead gate ${agent.name}\`.`),
  );
  signal?.throwIfAborted();
  return {
    agent: agent.name,
    trigger: trigger?.name ?? null,
    verdict: judge(reading, agent.gate),
    observed: reading.ok ? reading.value : null,
  };
}

async function observeSandboxed(
  config: Config,
  agent: Agent,
  trigger: Trigger | undefined,
): Promise<Result<Observation>> {
  const writable = trigger ? writableHostPaths(trigger) : [];
  const observed = observeWritable(writable, writable.length > 0 ? protectedPaths(config) : []);
  if (observed.capabilities.length === 0 || agent.gate !== "ask") return ok(observed);

  // Only a grant needs the programs' contents, and an agent CLI is too large to hash for every turn.
  const mounts = trigger?.installs.mounts ?? [];
  const programs: Record<string, string> = {};
  for (const inside of [agent.path, ...agent.argv.slice(1)]) {
    const mount = mounts.find(({ target }) => isWithin(inside, target));
    const path = mount ? mount.source + inside.slice(mount.target.length) : inside;
    if (inside === agent.path || mount?.target === inside) programs[path] = await digestFile(path);
  }
  return ok({ ...observed, facts: { ...observed.facts, programs } });
}
