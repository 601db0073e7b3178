import { EVERYONE } from "../core/audience/audience.ts";
import { placeholdersIn } from "../core/policy/template.ts";
import type { AudienceRule } from "../core/types/audience.ts";
import type { Agent } from "../core/types/trigger.ts";
import type { TriggerContext } from "./facet.ts";
import type { AllowBlock } from "./schema/allow.ts";

/** Every placeholder in a part of the config, so that a new kind of rule counts with no line here. */
export function usedIn(part: unknown): string[] {
  if (typeof part === "string") return placeholdersIn(part);
  return typeof part === "object" && part !== null ? Object.entries(part).flat().flatMap(usedIn) : [];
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
  return withValuesOf(context, rule, [blocks.map(({ allow }) => allow), lookups, input.env]);
}

/** Keeps turns apart by the scope values that this part of the config uses. */
export function withValuesOf(
  { names, input }: TriggerContext,
  rule: AudienceRule,
  part: unknown,
): AudienceRule {
  const { checkout } = input;
  // These change with each push, also where a rule uses them to post a status.
  const ofOnePush = usedIn([checkout?.commit, checkout?.base]);
  const values = [
    ...usedIn(part).filter((name) => !ofOnePush.includes(name)),
    ...usedIn(checkout?.url),
  ].filter((name) => names.scope.includes(name) && !input.scope[name]?.lookup);
  return { ...rule, values: [...new Set([...rule.values, ...values])].sort() };
}
