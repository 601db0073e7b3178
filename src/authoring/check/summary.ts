import type { ConfigFacet } from "../../config/facet.ts";
import type { Trigger } from "../../core/types/trigger.ts";
import { describeRules } from "../../plugins/rulebook.ts";
import { describeAudience } from "./audience.ts";

export interface Summary {
  name: string;
  agent: string;
  starts: string;
  audience: string;
  notes: string[];
  may: ReturnType<typeof describeRules>;
}

/** What `check` says of a trigger. */
export function summarise(trigger: Trigger, facets: readonly ConfigFacet[]): Summary {
  const { name, agent, checkout, lookups } = trigger;
  const source = facets.find((facet) => facet.source && facet.source.key === trigger.source)?.source;
  const { starts, notes = [] } = source?.describe(trigger) ?? { starts: `by \`bulkhead run ${name}\`` };
  return {
    name,
    agent: agent.name,
    starts,
    audience: describeAudience(trigger),
    notes: [
      trigger.dryRun ? "It is a dry run: its writes are recorded, and not sent." : undefined,
      ...notes,
      checkout?.confirm && `It is refused unless ${checkout.confirm.url} confirms the event.`,
      checkout && `It starts with ${checkout.ref} of ${checkout.url} in /workspace.`,
      ...facets.flatMap((facet) => facet.notes?.(trigger) ?? []),
      ...lookups.map(({ name, rule }) => `Before each turn, {{${name}}} is looked up: ${rule.text}`),
    ].filter((note) => note !== undefined),
    may: describeRules(trigger.rules),
  };
}
