// What an owner may read. Viewers and admins read all, and have no `Reader`.
import type { Config } from "../../config/config.ts";
import type { Person } from "./person.ts";

export interface Reader {
  person: string;
  /** Those that they own. */
  agents: string[];
  /** Those of their agents. */
  triggers: string[];
  /** The triggers that agents can start. Only their turns can be part of a task that the person assigned. */
  peerTriggers: string[];
}

export function readerOf(
  config: Pick<Config, "agents" | "triggers">,
  { name, reads }: Person,
): Reader | undefined {
  if (reads === "all") return undefined;
  const triggers = [...config.triggers.values()];
  return {
    person: name,
    agents: [...config.agents.values()].filter(({ owner }) => owner === name).map((agent) => agent.name),
    triggers: triggers.filter(({ agent }) => agent.owner === name).map((trigger) => trigger.name),
    peerTriggers: triggers.filter(({ peer }) => peer !== undefined).map((trigger) => trigger.name),
  };
}

export function readsAgent(reader: Reader | undefined, agent: string): boolean {
  return reader?.agents.includes(agent) ?? true;
}

export function readsTrigger(reader: Reader | undefined, trigger: string): boolean {
  return reader?.triggers.includes(trigger) ?? true;
}
