import { usedIn } from "../../../config/audience.ts";
import { isTheAgents } from "../../../core/audience/audience.ts";
import type { AudienceRule } from "../../../core/types/audience.ts";
import type { Trigger } from "../../../core/types/trigger.ts";

/**
 * A chain has the audience of its first turn, so a value counts there when a receiver's rule uses it
 * as `origin.NAME`. Otherwise the orders that a helper fetched for one user would be left for the next.
 */
export function withReceiversValues(triggers: ReadonlyMap<string, Trigger>): Map<string, Trigger> {
  const all = [...triggers.values()];
  const widened = (first: Trigger): Trigger => {
    const paths = chainFrom(first, all)
      .slice(1)
      .flatMap(({ scope, audience }) =>
        scope.filter(({ name }) => audience.values.includes(name)).map(({ from }) => from),
      );
    const ofOnePush = usedIn(first.checkout?.commit);
    const passed = first.scope
      .map(({ name }) => name)
      .filter((name) => paths.includes(`origin.${name}`) && !ofOnePush.includes(name));
    const values = [...new Set([...first.audience.values, ...passed])].sort();
    return { ...first, audience: { ...first.audience, values } };
  };
  return new Map(all.map((trigger) => [trigger.name, trigger.peer ? trigger : widened(trigger)]));
}

/** The triggers whose turns can be in a chain that this one begins, itself first. */
function chainFrom(first: Trigger, all: readonly Trigger[]): Trigger[] {
  const reached = new Set([first]);
  for (const sender of reached)
    for (const one of sendsAny(sender) ? all : []) if (starts(sender, one)) reached.add(one);
  return [...reached];
}

/** The triggers that can begin a chain with a turn of this receiver. */
export function firstsOf(receiver: Trigger, all: readonly Trigger[]): Trigger[] {
  return all.filter((one) => !one.peer && chainFrom(one, all).includes(receiver));
}

function firstRules(trigger: Trigger, all: readonly Trigger[]): AudienceRule[] {
  const firsts = trigger.peer ? firstsOf(trigger, all) : [];
  return (firsts.length > 0 ? firsts : [trigger]).map(({ audience }) => audience);
}

/** The rules that can decide the audience of this trigger's turns. */
function rulesOf(trigger: Trigger, all: readonly Trigger[]): AudienceRule[] {
  return trigger.audience.declared === undefined ? firstRules(trigger, all) : [trigger.audience];
}

function kind(rule: AudienceRule): string {
  if (isTheAgents(rule)) return `the agent ${rule.agent}`;
  return rule.declared === undefined ? rule.trigger : "a value";
}

function mayMeet(ours: AudienceRule[], theirs: AudienceRule[]): boolean {
  return ours.some((one) => theirs.some((other) => kind(one) === kind(other)));
}

/** Whether a trigger's turns can have several audiences. */
export function isSplit(trigger: Trigger, all: readonly Trigger[]): boolean {
  const rules = rulesOf(trigger, all);
  return !rules.every(isTheAgents) || new Set(rules.map(kind)).size > 1;
}

/** The agents that are themselves the audience of some turn of this trigger's agent. */
export function agentsServed({ agent }: Trigger, all: readonly Trigger[]): string[] {
  const rules = all.filter((one) => one.agent.name === agent.name).flatMap((one) => rulesOf(one, all));
  return [...new Set(rules.filter(isTheAgents).map((rule) => rule.agent))];
}

export function mayShareAudience(one: Trigger, other: Trigger, all: readonly Trigger[]): boolean {
  return mayMeet(rulesOf(one, all), rulesOf(other, all));
}

export function mayShareRoom(one: Trigger, other: Trigger, all: readonly Trigger[]): boolean {
  return mayMeet(firstRules(one, all), firstRules(other, all));
}

function sendsAny({ rules: { peers } }: Trigger): boolean {
  return peers !== undefined && peers.routes.length + peers.rooms.length > 0;
}

/** Whether a send or a post of one trigger starts a turn of the other. */
function starts({ rules }: Trigger, { name, peer }: Trigger): boolean {
  const { routes = [], rooms = [] } = rules.peers ?? {};
  return (
    routes.some(({ to }) => to === name) || rooms.some(({ room, post }) => post && peer?.rooms.includes(room))
  );
}
