import { frozen } from "../../lib/frozen.ts";
import { finderFor, rootOf } from "../agent.ts";
import type { ConfigContext } from "../context.ts";
import type { ConfigFacet, Filled } from "../facet.ts";
import type { Path } from "../problems.ts";
import type { ProgramFinder } from "../programs.ts";
import type { AllowBlock, AllowPresetName, RulesInput } from "../schema/allow.ts";
import type { TriggerInput } from "../schema/trigger.ts";
import { ALLOW_PRESETS, type PresetRules } from "./allow.ts";

export interface Expansion extends Pick<Filled, "input" | "examples"> {
  /** The presets' rules, then the user's. */
  blocks: AllowBlock[];
  checkoutAt: Path;
  /** The sets of rules in use, and where each is named. */
  presets: ReadonlyMap<AllowPresetName, Path>;
}

/** For one load: each set of rules as each agent has it. */
const SETS = new WeakMap<ConfigContext, Map<string, RulesInput>>();

/** Turns a trigger's presets into ordinary config. */
export function expandPresets(
  context: ConfigContext,
  facets: readonly ConfigFacet[],
  at: Path,
  written: TriggerInput,
): Expansion {
  const [filled] = facets.flatMap(({ preset }) => {
    const made = preset?.expand(context, at, written);
    return preset && made ? { ...made, at: [...at, "preset", preset.key] } : [];
  });
  const named = new Map<AllowPresetName, Path>(
    filled?.allowPresets.map((name) => [name, [...filled.at, name]]),
  );
  written.allow.presets.forEach((name, index) => named.set(name, [...at, "allow", "presets", index]));

  const finder = (): ProgramFinder =>
    finderFor(context, context.input.agents[written.agent]?.mounts, rootOf(context, facets, written.agent));
  const sets = SETS.get(context) ?? new Map<string, RulesInput>();
  SETS.set(context, sets);
  const setOf = (name: AllowPresetName): RulesInput => {
    const key = `${name} ${written.agent}`;
    const set = sets.get(key) ?? frozen(installed(ALLOW_PRESETS[name], finder()));
    sets.set(key, set);
    return set;
  };
  const input = filled?.input ?? written;
  const listen = [...named.keys()].map((name) => ALLOW_PRESETS[name].listen).find(Boolean);
  return {
    input: listen ? { ...input, allow: { ...input.allow, listen } } : input,
    examples: filled?.examples ?? [],
    blocks: [
      // A preset cannot do its work without its own programs, so here a missing one is an error.
      ...(filled ? [{ at: filled.at, allow: filled.allow }] : []),
      ...[...named].map(([name, place]) => ({ at: place, allow: setOf(name), isSet: true })),
      { at: [...at, "allow"], allow: written.allow },
    ],
    presets: named,
    checkoutAt: filled?.at ?? [...at, "checkout"],
  };
}

function installed(
  { tools = [], commands = [], network = [] }: PresetRules,
  finder: ProgramFinder,
): RulesInput {
  return {
    tools,
    commands: commands.filter(
      (rule) =>
        rule === "**" || finder.find((typeof rule === "string" ? rule : rule.run).replace(/ .*/, "")).ok,
    ),
    network,
  };
}
