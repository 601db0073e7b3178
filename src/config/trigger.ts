import type { ExternalRuntime } from "../contracts/runtime.ts";
import { LOADER_VARIABLE } from "../core/policy/commands/exec.ts";
import { compilePattern } from "../core/policy/pattern.ts";
import { placeholdersIn } from "../core/policy/template.ts";
import { quotesPayload } from "../core/run/prompt.ts";
import type { ScopeField } from "../core/types/scope.ts";
import type { Agent, Trigger } from "../core/types/trigger.ts";
import { fail } from "../lib/result.ts";
import { suggest } from "../lib/text.ts";
import { bareAgent, finderFor } from "./agent.ts";
import { compileAudience } from "./audience.ts";
import { compileCheckout } from "./checkout.ts";
import { type ConfigContext, TriggerNames } from "./context.ts";
import { checkExternalTrigger } from "./external.ts";
import type { ConfigFacet, TriggerContext } from "./facet.ts";
import { splitScope } from "./lookups.ts";
import { expandPresets } from "./presets/expand.ts";
import type { Path, Problems } from "./problems.ts";
import { compileRules } from "./rules.ts";
import type { AllowBlock } from "./schema/allow.ts";
import type { TriggerInput } from "./schema/trigger.ts";
import { compileSecrets } from "./secrets.ts";
import { compileWhen } from "./when.ts";

/** Stands in for that of an agent which does not exist. Such a config does not load. */
const NO_RUNTIME: ExternalRuntime = {
  external: true,
  title: "",
  coverage: "",
  inspect: () => Promise.resolve(fail("There is no such agent.")),
  run: () => Promise.resolve({ failure: "There is no such agent." }),
};

const RESERVED_VARIABLE = /^(BULKHEAD_.*|HOME|PATH|(https?|all)_proxy)$/i;
const RESERVED_SCOPE = ["turn", "payload"];

export async function compileTrigger(
  file: ConfigContext,
  facets: readonly ConfigFacet[],
  name: string,
  written: TriggerInput,
  agents: ReadonlyMap<string, Agent>,
): Promise<Trigger | undefined> {
  const { problems } = file;
  const at = ["triggers", name];
  const { input, blocks, checkoutAt, examples, presets } = expandPresets(file, facets, at, written);
  const agent = agents.get(input.agent);
  if (!agent) {
    problems.missing(
      ["agents", input.agent],
      [...at, "agent"],
      `No agent is named "${input.agent}". ${suggest(input.agent, [...agents.keys()])}`,
    );
  }

  const known = facets.flatMap(({ source }) => source ?? []);
  const sources = known.filter(({ key }) => key in input);
  // One source's payload could hold the fields that another vouches for.
  for (const { key } of sources.slice(1))
    problems.error([...at, key], `A trigger has one source. Give \`${key}\` a trigger of its own.`);
  const builtIn = known.flatMap(({ key, scope = [] }) =>
    key in input || problems.droppedUnder([...at, key]) ? scope : [],
  );
  const names = new TriggerNames(
    problems,
    at,
    [...builtIn, ...Object.keys(input.scope)],
    Object.keys(input.secrets),
    Object.keys(input.scope).filter((field) => input.scope[field]?.list),
  );
  const finder = finderFor(file, file.input.agents[input.agent]?.mounts, agent?.installs);
  const context: TriggerContext = {
    file,
    problems,
    at,
    input,
    names,
    finder,
    presets,
    presetExamples: examples,
    toolServers: [],
  };

  // With no agent, the rest of the trigger is still checked.
  const runs = agent ?? bareAgent(input.agent, "", NO_RUNTIME);
  let trigger: Trigger = { ...compileOwnKeys(context, runs, blocks, checkoutAt), source: sources[0]?.key };
  if (agent?.driver.external) checkExternalTrigger(problems, at, input, agent.driver);
  for (const source of sources) trigger = { ...trigger, ...(await source.compile(context, trigger)) };
  if (agent) checkCaps(file, [...at, "limits"], trigger);
  for (const facet of facets)
    if (facet.rules) trigger.rules = { ...trigger.rules, ...facet.rules(context, trigger) };
  for (const facet of facets)
    if (facet.trigger) trigger = { ...trigger, ...(await facet.trigger(context, trigger)) };
  return agent && { ...trigger, starts: sources[0]?.describe(trigger).starts };
}

function compileOwnKeys(
  context: TriggerContext,
  agent: Agent,
  blocks: readonly AllowBlock[],
  checkoutAt: Path,
): Trigger {
  const { problems, at, input, names } = context;
  const name = String(at.at(-1));
  const rules = compileRules(context, blocks, agent);
  const checkout = input.checkout && compileCheckout(context, checkoutAt, input.checkout);
  names.checkTemplate([...at, "conversation"], input.conversation ?? "");
  checkPrompt(context);
  checkVariables(problems, names, input);

  const fields = Object.entries(input.scope).map(([field, given]) =>
    compileScopeField(problems, [...at, "scope", field], field, given),
  );
  const { scope, lookups } = splitScope(context, input, fields);
  const secrets = compileSecrets(context.file, [...at, "secrets"], input.secrets, `triggers.${name}`, [
    ...rules.network,
    ...(checkout?.rules.network ?? []),
    ...lookups.map(({ rule }) => rule),
  ]);
  for (const [variable, { expose }] of secrets) {
    if (!expose) continue;
    problems.warn(
      [...at, "secrets", variable],
      "The turn really holds this secret, so an injection can use or leak it. Prefer a network rule with `secret`.",
    );
  }

  const folders: Trigger["folders"] = [];
  // The plug-ins' steps add their own fields.
  return {
    name,
    agent,
    when: compileWhen(problems, [...at, "when"], input.when),
    scope,
    lookups,
    conversation: input.conversation,
    audience: compileAudience(context, blocks, agent),
    prompt: input.prompt,
    checkout,
    env: input.env,
    secrets,
    rules,
    labels: (
      [
        [input.label, "its event"],
        [input.checkout?.label, "the checkout"],
      ] as const
    ).flatMap(([label, from]) => (label ? { label, from } : [])),
    folders,
    installs: context.finder.installs,
    limits: input.limits,
    dryRun: input.dry_run,
  } as Trigger;
}

function checkPrompt({ problems, at, input, names }: TriggerContext): void {
  names.checkTemplate([...at, "prompt"], input.prompt ?? "", quotesPayload);
  for (const field of placeholdersIn(input.prompt ?? "")) {
    const given = Object.hasOwn(input.scope, field) ? input.scope[field] : undefined;
    if (given?.type !== "string" || given.pattern !== undefined || given.one_of) continue;
    problems.warn(
      [...at, "prompt"],
      `{{${field}}} puts any text into the prompt, unmarked. Give it a \`pattern\`, or quote it as {{payload.${given.from ?? "PATH"}}}.`,
    );
  }
}

function compileScopeField(
  problems: Problems,
  at: Path,
  name: string,
  input: TriggerInput["scope"][string],
): ScopeField {
  if (RESERVED_SCOPE.includes(name))
    problems.error(at, `Bulkhead itself uses the name "${name}". Choose another.`);
  const from = input.lookup?.pick ?? input.from ?? "";
  if (from === "")
    problems.missing([...at, "from"], at, "Say where the value comes from: `from` or `lookup`.");
  else if (!/^[^.\s[\]{}$]+(\.[^.\s[\]{}]+)*$/.test(from)) {
    problems.error(
      [...at, input.lookup ? "lookup" : "from"],
      "Write a plain dotted path, such as pull_request.number or commits.0.id.",
    );
  }
  const matcher = input.pattern === undefined ? undefined : compilePattern(input.pattern);
  if (matcher?.ok === false) problems.error([...at, "pattern"], matcher.reason);
  return {
    name,
    from,
    type: input.type,
    pattern: input.pattern,
    oneOf: input.one_of,
    optional: input.optional,
  };
}

export function checkVariables(
  problems: Problems,
  names: TriggerNames,
  input: Pick<TriggerInput, "env" | "secrets">,
): void {
  for (const section of ["env", "secrets"] as const) {
    for (const variable of Object.keys(input[section])) {
      const path = [...names.at, section, variable];
      if (RESERVED_VARIABLE.test(variable))
        problems.error(path, "Bulkhead sets this variable itself. Choose another name.");
      if (LOADER_VARIABLE.test(variable))
        problems.error(path, "No program starts with this variable set, as it can load code. Remove it.");
    }
  }
  for (const [variable, value] of Object.entries(input.env)) {
    const path = [...names.at, "env", variable];
    names.checkTemplate(path, value);
    if (Object.hasOwn(input.secrets, variable)) problems.error(path, "A secret has this name too. Keep one.");
    if (/^\$\{?\w+\}?$/.test(value)) {
      problems.warn(
        path,
        "The host's variables are not expanded: the turn gets this very text. For a token, use `secrets`.",
      );
    }
  }
}

function checkCaps(
  { problems, input: file }: ConfigContext,
  at: Path,
  { limits, agent, hasPaidCommands }: Trigger,
): void {
  for (const [path, caps] of [
    [at, limits],
    [[...at, "daily"], limits.daily],
  ] as const) {
    const key = (["tokens", "model_calls", "spend"] as const).find((cap) => caps[cap] !== undefined);
    const isPaidFor = hasPaidCommands && caps === limits.daily && caps.spend === undefined;
    if (key && !agent.model && !isPaidFor) {
      problems.missing(
        ["agents", agent.name, "model"],
        [...path, key],
        `The agent "${agent.name}" has no \`model\`, so nothing would be counted. Give it one, or remove the cap.`,
      );
    }
    if (caps.spend === undefined || !agent.model) continue;
    if (!agent.model.allowed) {
      problems.error(
        [...path, "spend"],
        `A spend cap needs a known price. Set \`model.name\` on "${agent.name}", and its rates under \`prices\`.`,
      );
    }
    for (const model of (agent.model.allowed ?? []).filter((one) => !Object.hasOwn(file.prices, one))) {
      problems.missing(
        ["prices", model],
        [...path, "spend"],
        `A spend cap needs a known price. Add \`${model}: { input: ..., output: ... }\` under \`prices\`.`,
      );
    }
  }
}
