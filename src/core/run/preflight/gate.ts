import { gateOps } from "../../../engine/grants/gate-sql.ts";
import { grantOps } from "../../../engine/grants/sql.ts";
import { sha256 } from "../../../lib/ids.ts";
import { list } from "../../../lib/text.ts";
import { isExo } from "../../../plugins/runtimes/exo/settings.ts";
import { takeConversation } from "../../../plugins/runtimes/exo/turn.ts";
import { mcpServersOf } from "../../../plugins/tools/mcp/policy.ts";
import { describeRules } from "../../policy/describe.ts";
import type { GrantRequest, Subject } from "../../types/grant.ts";
import type { Observation } from "../../types/observation.ts";
import { TurnEnded } from "../../types/turn.ts";
import type { TurnContext } from "../context.ts";
import { differences, requestFor } from "./grant.ts";
import { readGate } from "./observe.ts";
import { promptOf } from "./prompt.ts";

export type Passage = { kind: "pass"; observed: Observation } | { kind: "wait"; request: GrantRequest };

/** Stands before every turn. Throws TurnEnded for one that is refused. */
export async function passGate(context: TurnContext): Promise<Passage> {
  const { host, trigger, turn, lease, door, signal } = context;
  const { store, config, vault } = host;
  const { agent } = trigger;
  // First, or the turn before this one could change the agent after it was read.
  if (isExo(agent)) await takeConversation(context, agent);
  const report = await readGate(config, agent, trigger, signal);
  const { verdict, observed } = report;
  store.run(gateOps.saveObservation, vault.redactor.value(report)).catch(() => undefined); // a view, which no turn waits for

  if (isExo(agent) || verdict.kind !== "admit") {
    const summary =
      verdict.kind === "admit" ? ["admitted.", ...(observed?.notes ?? [])].join(" ") : verdict.reason;
    door.recorder.add({ kind: "gate", summary, data: { verdict, observed } });
  }
  // A turn is claimed again only after it has waited for a grant.
  const grant = lease.epoch > 1 ? await store.run(grantOps.grantOfTurn, turn.id) : undefined;
  const refused = async (reason: string): Promise<TurnEnded> => {
    if (grant) await store.run(grantOps.voidGrant, { id: grant.id, reason: vault.redactor.text(reason) });
    return new TurnEnded("refused", reason);
  };
  if (verdict.kind === "refuse") throw await refused(verdict.reason);
  if (!observed) throw await refused("The agent was not read.");
  if (verdict.kind === "admit" && !grant) return { kind: "pass", observed };

  const request = requestFor(turn.id, subjectOf(context, observed), config.grants, vault.redactor);
  if (!grant) return { kind: "wait", request };
  if (request.digest !== grant.digest) {
    throw await refused(
      `The grant is void: since it was asked for, there is a change in ${list(differences(grant.details, request.details)) || "the turn"}. ` +
        `To ask again: bulkhead turns retry ${turn.id}`,
    );
  }
  await door.recorder.flush();
  const used = await store.run(grantOps.useGrant, { lease, id: grant.id, digest: request.digest });
  if (!used.ok) throw new TurnEnded("refused", used.reason);
  return { kind: "pass", observed };
}

function subjectOf(context: TurnContext, { capabilities, notes, facts }: Observation): Subject {
  const { host, trigger, turn, input, door } = context;
  const servers = mcpServersOf(door.policy).map((name) => host.config.mcpServers.get(name));
  const tokens = [...new Set(capabilities.map(({ token }) => token))];
  return {
    type: "turn",
    summary: `one turn of ${trigger.name} with ${tokens.join(", ")}`,
    details: {
      trigger: trigger.name,
      scope: turn.scope,
      capabilities: capabilities.map(({ token, detail }) => `${token}: ${detail}`),
      notes,
      prompt: promptOf(context),
      may: describeRules(door.policy).flatMap(({ title, items }) => items.map((item) => `${title}: ${item}`)),
      observed: facts,
      event_sha256: sha256(input.payload),
      policy_sha256: sha256(JSON.stringify([door.policy, trigger, servers], withCollections)),
    },
  };
}

function withCollections(_: string, value: unknown): unknown {
  return value instanceof Map || value instanceof Set ? [...value] : value;
}
