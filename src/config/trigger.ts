import { EXO_IS_NOT_REHEARSED } from "../core/door/dry-run.ts";
import { LOADER_VARIABLE } from "../core/policy/commands/exec.ts";
import { compilePattern } from "../core/policy/pattern.ts";
import { placeholdersIn } from "../core/policy/template.ts";
import { quotesPayload } from "../core/run/prompt.ts";
import type { ScopeField } from "../core/types/scope.ts";
import type { Agent, Trigger } from "../core/types/trigger.ts";
import { suggest } from "../lib/text.ts";
import { chatScopeNames, withOmni } from "../plugins/chats/omni/config.ts";
import { compileAppSecret } from "../plugins/forges/github/app-config.ts";
import { checkExoTrigger } from "../plugins/runtimes/exo/config.ts";
import {
  checkSchemeSettings,
  checkSigningSecret,
  describeScheme,
} from "../plugins/sources/webhook/settings.ts";
import { withPeers } from "../plugins/tools/peers/config.ts";
import { compileShares } from "../plugins/tools/shares/config.ts";
import { checkHeaderValue, finderFor } from "./agent.ts";
import { compileAudience } from "./audience.ts";
import { compileCheckout } from "./checkout.ts";
import { type ConfigContext, TriggerNames } from "./context.ts";
import { splitScope } from "./lookups.ts";
import { expandPresets } from "./presets/expand.ts";
import type { Path, Problems } from "./problems.ts";
import { compileRules } from "./rules.ts";
import type { TriggerInput } from "./schema/trigger.ts";
import { compileTests } from "./tests.ts";

const DEFAULT_WINDOW_MS = 5 * 60_000;
const RESERVED_VARIABLE = /^(BULKHEAD_.*|HOME|PATH|(https?|all)_proxy)$/i;
const RESERVED_SCOPE = ["turn", "payload"];

export function compileTrigger(
  context: ConfigContext,
  name: string,
  written: TriggerInput,
  agents: ReadonlyMap<string, Agent>,
): Trigger | undefined {
  const { problems } = context;
  const at = ["triggers", name];
  const { input, blocks, checkoutAt } = expandPresets(context, at, written);
  const agent = agents.get(input.agent);
  if (!agent) {
    problems.missing(
      ["agents", input.agent],
      [...at, "agent"],
      `No agent is named "${input.agent}". ${suggest(input.agent, [...agents.keys()])}`,
    );
  }

  const scopeNames = [
    ...chatScopeNames(input.omni !== undefined || problems.droppedUnder([...at, "omni"])),
    ...Object.keys(input.scope),
  ];
  const names = new TriggerNames(problems, at, scopeNames, Object.keys(input.secrets));
  const finder = finderFor(context, context.input.agents[input.agent], agent);
  const ruleContext = { problems, names, finder, mcpServers: context.input.mcp_servers };
  const rules = compileRules(ruleContext, blocks, agent);
  const checkout = input.checkout && compileCheckout(ruleContext, checkoutAt, input.checkout);

  names.checkTemplate([...at, "conversation"], input.conversation ?? "");
  names.checkTemplate([...at, "prompt"], input.prompt ?? "", quotesPayload);
  for (const field of placeholdersIn(input.prompt ?? "")) {
    const given = Object.hasOwn(input.scope, field) ? input.scope[field] : undefined;
    if (given?.type !== "string" || given.pattern !== undefined || given.one_of) continue;
    problems.warn(
      [...at, "prompt"],
      `{{${field}}} puts any text into the prompt, unmarked. Give it a \`pattern\`, or quote it as {{payload.${given.from ?? "PATH"}}}.`,
    );
  }
  checkVariables(problems, names, input);
  if (input.dry_run && agent?.runtime === "exo")
    problems.error([...at, "dry_run"], `${EXO_IS_NOT_REHEARSED} Remove this.`);
  if (agent) checkCaps(context, [...at, "limits"], input, agent);

  const fields = Object.entries(input.scope).map(([field, given]) =>
    compileScopeField(problems, [...at, "scope", field], field, given),
  );
  const { scope, lookups } = splitScope(ruleContext, input, fields);

  const inHeaders = new Set(
    [...rules.network, ...(checkout?.rules.network ?? []), ...lookups.map(({ rule }) => rule)].map(
      (rule) => rule.secret?.name,
    ),
  );
  const secrets = Object.entries(input.secrets).map(([variable, secret]) => {
    const path = [...at, "secrets", variable];
    const app = compileAppSecret(context, path, secret);
    if (app) return [variable, app] as const;
    if (secret.expose) {
      problems.warn(
        path,
        "The turn really holds this secret, so an injection can use or leak it. Prefer a network rule with `secret`.",
      );
    }
    const id = context.declareSecret(path, secret, inHeaders.has(variable) ? checkHeaderValue : undefined);
    return [variable, { id, expose: secret.expose }] as const;
  });

  const trigger = {
    name,
    webhook: input.webhook && compileWebhook(context, [...at, "webhook"], input.webhook),
    when: Object.entries(input.when).map(([path, wanted]) =>
      Array.isArray(wanted)
        ? { path, values: wanted, negated: false }
        : { path, values: wanted.not, negated: true },
    ),
    scope,
    lookups,
    conversation: agent?.runtime === "exo" ? checkExoTrigger(context, names, input) : input.conversation,
    audience: compileAudience(context, names, input, blocks, agent),
    prompt: input.prompt,
    checkout,
    env: input.env,
    secrets: new Map(secrets),
    rules: { ...rules, shares: input.allow.shares, listen: input.allow.listen },
    shares: compileShares(context, [...at, "allow", "shares"], input.allow.shares),
    installs: finder.installs,
    limits: input.limits,
    tests: compileTests(context, names, input),
    dryRun: input.dry_run,
  };
  return agent && withPeers(context, input, withOmni(context, input, { ...trigger, agent }));
}

function compileWebhook(
  context: ConfigContext,
  at: Path,
  input: NonNullable<TriggerInput["webhook"]>,
): Trigger["webhook"] {
  const { secret, window, ...settings } = input;
  for (const { key, message } of checkSchemeSettings(settings, window !== undefined)) {
    context.problems.error([...at, ...key.split(".")], message);
  }
  if (!describeScheme(settings).signsBody) {
    context.problems.warn(
      at,
      "This sender signs nothing: whoever sees one request can forge any event. Use a signature if it offers one.",
    );
  }
  const secrets = secret.map((source, index) =>
    context.declareSecret([...at, "secret", ...(secret.length > 1 ? [index] : [])], source, (value) =>
      checkSigningSecret(settings, value),
    ),
  );
  return { settings, secrets, windowMs: window ?? DEFAULT_WINDOW_MS };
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
  { limits }: TriggerInput,
  agent: Agent,
): void {
  for (const [path, caps] of [
    [at, limits],
    [[...at, "daily"], limits.daily],
  ] as const) {
    const key = (["tokens", "model_calls", "spend"] as const).find((cap) => caps[cap] !== undefined);
    if (key && !agent.model) {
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
