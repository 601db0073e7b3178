import { EVERYONE } from "../core/audience/audience.ts";
import { placeholdersIn } from "../core/policy/template.ts";
import type { AudienceRule } from "../core/types/audience.ts";
import type { Agent } from "../core/types/trigger.ts";
import type { TriggerContext } from "./facet.ts";
import type { Problems } from "./problems.ts";
import type { AllowBlock } from "./schema/allow.ts";
import type { TriggerInput } from "./schema/trigger.ts";

/** Every placeholder in a part of the config, so that a new kind of rule counts with no line here. */
export function usedIn(part: unknown): string[] {
  const names: string[] = [];
  const walk = (item: unknown): void => {
    if (typeof item === "string") names.push(...placeholdersIn(item));
    else if (Array.isArray(item)) item.forEach(walk);
    else if (typeof item === "object" && item !== null) Object.entries(item).forEach(walk);
  };
  walk(part);
  return names;
}

export function compileAudience(
  context: TriggerContext,
  blocks: readonly AllowBlock[],
  agent: Agent,
): AudienceRule {
  const { problems, names, input } = context;
  const at = [...context.at, "audience"];
  const { audience, conversation } = input;
  if (audience !== undefined && audience !== EVERYONE.id) {
    names.checkTemplate(at, audience);
    if (!agent.driver.external && placeholdersIn(audience).length === 0)
      problems.error(at, 'Write `everyone`, or a scope value such as "{{customer}}".');
  }
  const trigger = String(context.at.at(-1));
  const rule = { trigger, agent: agent.name, declared: audience, conversation, values: [] };
  const lookups = Object.values(input.scope).map(({ lookup }) => lookup);
  const checkout = { ...input.checkout, commit: undefined, base: undefined };
  const own = blocks.filter(({ isSet }) => !isSet);
  return withValuesOf(context, rule, [own.map(({ allow }) => allow), lookups, input.env, checkout]);
}

/** Keeps turns apart by the scope values that this part of the config uses. */
export function withValuesOf(
  { names, input }: TriggerContext,
  rule: AudienceRule,
  part: unknown,
): AudienceRule {
  // These change with each push, also where a rule uses them to post a status.
  const ofOnePush = usedIn(input.checkout?.commit);
  // A lookup's result counts as its inputs, unless one of those is left out here.
  const standsForItself = (name: string): boolean =>
    !input.scope[name]?.lookup || valuesBehind(input, name).some((one) => ofOnePush.includes(one));
  const values = [
    ...usedIn(part).filter((name) => !ofOnePush.includes(name)),
    ...usedIn(input.checkout?.url),
  ].filter((name) => names.scope.includes(name) && standsForItself(name));
  return { ...rule, values: [...new Set([...rule.values, ...values])].sort() };
}

/** A scope value, and all that it is looked up by. */
function valuesBehind({ scope }: TriggerInput, name: string): string[] {
  const names = new Set([name]);
  for (const one of names) for (const used of usedIn(scope[one]?.lookup)) names.add(used);
  return [...names];
}

/** The scope values that come from such a path of the event, or are looked up by one that does. */
export function valuesFrom(input: TriggerInput, fits: (path: string) => boolean): string[] {
  const paths = (name: string): string[] =>
    valuesBehind(input, name).flatMap((one) => input.scope[one]?.from ?? []);
  return Object.keys(input.scope).filter((name) => paths(name).some(fits));
}

/** `chosen` are the values that `who` chooses. With one, they could name another's audience. */
export function refuseChosenAudience(
  problems: Problems,
  { trigger, declared }: AudienceRule,
  chosen: readonly string[],
  { who, instead }: { who: string; instead: string },
): void {
  const name = usedIn(declared).find((one) => chosen.includes(one));
  if (name !== undefined)
    problems.error(
      ["triggers", trigger, "audience"],
      `${who} chooses {{${name}}}, and so could open another audience's folder and transcript. Use ${instead}.`,
    );
}
