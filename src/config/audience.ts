import { EVERYONE, isTheAgents } from "../core/audience/audience.ts";
import { placeholdersIn } from "../core/policy/template.ts";
import type { AudienceRule } from "../core/types/audience.ts";
import type { Agent, Trigger } from "../core/types/trigger.ts";
import { list } from "../lib/text.ts";
import type { ConfigContext, TriggerNames } from "./context.ts";
import type { AllowBlock } from "./rules.ts";
import type { TriggerInput } from "./schema/trigger.ts";

/** Every placeholder in a part of the config, so that a new kind of rule counts with no line here. */
function usedIn(part: unknown): string[] {
  if (typeof part === "string") return placeholdersIn(part);
  return typeof part === "object" && part !== null ? Object.entries(part).flat().flatMap(usedIn) : [];
}

/** `input` and `blocks` have their presets written out. */
export function compileAudience(
  context: ConfigContext,
  names: TriggerNames,
  input: TriggerInput,
  blocks: readonly AllowBlock[],
  agent: Agent | undefined,
): AudienceRule {
  const at = [...names.at, "audience"];
  const isExo = agent?.runtime === "exo";
  const { audience, checkout } = input;
  if (audience !== undefined && audience !== EVERYONE.id) {
    names.checkTemplate(at, audience);
    if (isExo)
      context.problems.error(
        at,
        "An Exo agent has one conversation, which all of its turns see. Remove this.",
      );
    else if (placeholdersIn(audience).length === 0)
      context.problems.error(at, 'Write `everyone`, or a scope value such as "{{customer}}".');
  }

  const servers = blocks.flatMap(({ allow }) => Object.keys(allow.mcp));
  const lookups = Object.values(input.scope).map(({ lookup }) => lookup);
  const used = usedIn([
    blocks.map(({ allow }) => allow),
    servers.map((server) => context.input.mcp_servers[server]),
    lookups,
    input.env,
  ]);
  // These change with each push, also where a rule uses them to post a status.
  const ofOnePush = usedIn([checkout?.commit, checkout?.base]);
  const values = [...used.filter((name) => !ofOnePush.includes(name)), ...usedIn(checkout?.url)].filter(
    (name) => names.scope.includes(name) && !input.scope[name]?.lookup,
  );
  return {
    trigger: String(names.at.at(-1)),
    declared: isExo && !input.peer ? EVERYONE.id : audience,
    conversation: input.conversation,
    values: [...new Set(values)].sort(),
  };
}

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
    const ofOnePush = usedIn([first.checkout?.commit, first.checkout?.base]);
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
  for (const sender of reached) for (const one of all) if (starts(sender, one)) reached.add(one);
  return [...reached];
}

/** The rules of the triggers that can begin a chain with a turn of this one. */
function firstRules(trigger: Trigger, all: readonly Trigger[]): AudienceRule[] {
  const firsts = trigger.peer ? all.filter((one) => !one.peer && chainFrom(one, all).includes(trigger)) : [];
  return (firsts.length > 0 ? firsts : [trigger]).map(({ audience }) => audience);
}

/** The rules that can decide the audience of this trigger's turns. */
function rulesOf(trigger: Trigger, all: readonly Trigger[]): AudienceRule[] {
  return trigger.audience.declared === undefined ? firstRules(trigger, all) : [trigger.audience];
}

function mayMeet(ours: AudienceRule[], theirs: AudienceRule[]): boolean {
  const kind = (rule: AudienceRule): string =>
    isTheAgents(rule) ? "the agent" : rule.declared === undefined ? rule.trigger : "a value";
  return ours.some((one) => theirs.some((other) => kind(one) === kind(other)));
}

/** Whether a trigger's turns can have a narrower audience than their agent. */
export function isSplit(trigger: Trigger, all: readonly Trigger[]): boolean {
  return !rulesOf(trigger, all).every(isTheAgents);
}

export function mayShareAudience(one: Trigger, other: Trigger, all: readonly Trigger[]): boolean {
  return mayMeet(rulesOf(one, all), rulesOf(other, all));
}

export function mayShareRoom(one: Trigger, other: Trigger, all: readonly Trigger[]): boolean {
  return mayMeet(firstRules(one, all), firstRules(other, all));
}

/** Whether a send or a post of one trigger starts a turn of the other. */
function starts({ rules }: Trigger, { name, peer }: Trigger): boolean {
  const { routes = [], rooms = [] } = rules.peers ?? {};
  return (
    routes.some(({ to }) => to === name) || rooms.some(({ room, post }) => post && peer?.rooms.includes(room))
  );
}

/** For `check`. It reads on from "Its audience is". */
export function describeAudience({ audience, peer, agent }: Trigger): string {
  const { declared, conversation, chat } = audience;
  const bySender = chat ? ", with transcripts and rooms apart by sender" : "";
  if (declared === EVERYONE.id) return `everyone who reaches the agent ${agent.name}${bySender}`;
  if (declared !== undefined) return `each ${declared}${bySender}`;
  if (peer) return "that of its chain's first turn";
  const inPlace = chat?.place ?? placeholdersIn(conversation ?? "");
  const parts = [
    ...(chat ? ["chat"] : conversation === undefined ? [] : [`conversation ${conversation}`]),
    ...audience.values.filter((name) => !inPlace.includes(name)).map((name) => `{{${name}}}`),
  ];
  if (parts.length === 0) return `the agent ${agent.name}: nothing tells this trigger's events apart`;
  const isOne = !chat && inPlace.length === 0 && parts.length === 1 && conversation !== undefined;
  return `${isOne ? "the" : "each"} ${list(parts)} of this trigger${bySender}`;
}
