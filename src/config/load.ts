import { X509Certificate } from "node:crypto";
import { dirname, resolve } from "node:path";
import { setImmediate } from "node:timers/promises";
import { MIN_SECRET_LENGTH } from "../core/secrets/forms.ts";
import { type Owner, ownersOfTurn } from "../core/secrets/owner.ts";
import { Vault } from "../core/secrets/vault.ts";
import type { Trigger } from "../core/types/trigger.ts";
import { UsageError } from "../lib/errors.ts";
import { sha256 } from "../lib/ids.ts";
import { inSlices } from "../lib/slices.ts";
import { suggest } from "../lib/text.ts";
import { compileAgent, readTextFile } from "./agent.ts";
import { assembleSchema } from "./assemble.ts";
import type { Config, Upstream } from "./config.ts";
import { ConfigContext, type DeclaredSecret } from "./context.ts";
import { compileDatabase } from "./database.ts";
import { parseYaml, parsingYaml } from "./document.ts";
import type { ConfigParts } from "./facet.ts";
import { ConfigError } from "./problems.ts";
import { protectHostPaths } from "./protected.ts";
import { readSecret } from "./secret-sources.ts";
import { compileTrigger } from "./trigger.ts";
import { validate } from "./validate.ts";

export interface ReadOptions {
  env?: NodeJS.ProcessEnv;
  /** In place of the file's own, to check an edit before it is written. */
  text?: string;
  /** Which secrets to read: all (the default), none, those of one trigger's turns or of some owners, or by path. */
  secrets?: "all" | "none" | { trigger: string } | { owners: readonly Owner[] } | { under: string[] };
  /** For a command that neither runs nor judges a turn. No agent's own root is read, and no program is asked for rules. */
  settingsOnly?: boolean;
}

export interface Loaded {
  config: Config;
  vault: Vault;
}

export async function readConfig(
  file: string,
  parts: ConfigParts,
  { env = process.env, secrets = "all", text, settingsOnly = false }: ReadOptions,
): Promise<Loaded> {
  const parsed = await inSlices(parsingYaml(file, text));
  await setImmediate();
  const context = openConfig(file, parts, env, parsed);
  context.settingsOnly = settingsOnly;
  const { problems } = context;
  let config = await compileOwnKeys(file, context, parts);
  for (const facet of parts.facets.filter((one) => "file" in one)) {
    await setImmediate();
    config = { ...config, ...facet.file?.(context, config) };
  }
  protectHostPaths(context);

  const vault = new Vault(context.secretUses);
  const isWanted = wantedBy(config, secrets);
  await readSecrets(context, context.secrets.filter(isWanted), vault);
  problems.throwIfAny();
  if (typeof secrets === "object" && "trigger" in secrets) {
    const others = context.secrets.filter((secret) => !isWanted(secret));
    await learnOthers(context, others, vault);
  }
  return {
    config: {
      ...config,
      secretUses: context.secretUses,
      secretFiles: context.secrets.flatMap(({ source }) => (source.kind === "file" ? source.path : [])),
      namedPaths: context.namedPaths,
      warnings: problems.warnings.toSorted((a, b) => a.line - b.line),
    },
    vault,
  };
}

async function compileOwnKeys(file: string, context: ConfigContext, parts: ConfigParts): Promise<Config> {
  const { input, problems } = context;
  const agents: Config["agents"] = new Map(
    Object.entries(input.agents).map(([name, agent]) => [name, compileAgent(context, parts, name, agent)]),
  );
  const compiled = new Map<string, Trigger>();
  for (const [name, given] of Object.entries(input.triggers)) {
    // A host that reloads goes on serving.
    await setImmediate();
    const trigger = await compileTrigger(context, parts.facets, name, given, agents);
    if (trigger) compiled.set(name, trigger);
  }
  const triggers: Config["triggers"] = compiled;
  if (input.listen.port !== 0 && input.listen.port === input.console.port) {
    problems.error(["console"], "The console must not share the port that outsiders reach. Choose another.");
  }
  const prices: Config["prices"] = new Map(Object.entries(input.prices));
  // The plug-ins' steps add their own fields.
  return {
    file: resolve(file),
    digest: sha256(JSON.stringify([context.written.agents, context.written.triggers])),
    listen: input.listen,
    console: input.console,
    data: context.resolve(input.data),
    database: compileDatabase(context),
    concurrency: input.concurrency,
    queue: input.queue,
    upstream: compileUpstream(context),
    sandbox: input.sandbox,
    grants: input.grants,
    prices,
    agents,
    triggers,
  } as Config;
}

function wantedBy(
  config: Config,
  wanted: Required<ReadOptions>["secrets"],
): (secret: DeclaredSecret) => boolean {
  if (typeof wanted === "string") return () => wanted === "all";
  const trigger = "trigger" in wanted ? config.triggers.get(wanted.trigger) : undefined;
  const owners = "owners" in wanted ? wanted.owners : trigger ? ownersOfTurn(trigger) : [];
  const under = "under" in wanted ? wanted.under : [];
  return ({ id, owner, forIntake }) =>
    id === config.database ||
    (owners.includes(owner) && !forIntake) ||
    under.some((path) => `${id}.`.startsWith(`${path}.`));
}

export function triggerNamed(config: Config, name: string): Trigger {
  const trigger = config.triggers.get(name);
  if (!trigger)
    throw new UsageError(`No trigger is named "${name}". ${suggest(name, [...config.triggers.keys()])}`);
  return trigger;
}

export function openConfig(
  file: string,
  parts: ConfigParts,
  env: NodeJS.ProcessEnv,
  { data, problems } = parseYaml(file),
): ConfigContext {
  if (data === null) problems.error([], "The file is empty. Write a starter with `bulkhead init`.");
  const input = data === null ? undefined : validate(assembleSchema(parts), data, problems);
  if (!input) throw new ConfigError(problems.errors);
  const secretKinds = parts.facets.flatMap(({ secret }) => secret ?? []);
  return new ConfigContext(input, problems, dirname(resolve(file)), env, secretKinds, data as object);
}

/** One trigger's turn is on the same record as all. So the redactor learns what it can without asking anyone. */
async function learnOthers(
  { env }: ConfigContext,
  others: readonly DeclaredSecret[],
  vault: Vault,
): Promise<void> {
  for (const { id, source } of others) {
    const read = source.kind === "command" ? undefined : await readSecret(source, env);
    if (read?.ok) vault.redactor.add(read.value, vault.useOf(id));
  }
}

async function readSecrets(
  { problems, env }: ConfigContext,
  secrets: readonly DeclaredSecret[],
  vault: Vault,
): Promise<void> {
  // One at a time, since a password manager may ask to be unlocked.
  for (const secret of secrets) {
    await setImmediate();
    const read = await readSecret(secret.source, env);
    const fault = read.ok ? secret.check?.(read.value) : read.reason;
    if (fault !== undefined) problems.error(secret.path, fault);
    if (!read.ok) continue;
    vault.set(secret.id, read.value);
    if (read.value.length < MIN_SECRET_LENGTH) {
      problems.warn(
        secret.path,
        `A value under ${MIN_SECRET_LENGTH} characters cannot be found in responses or the record, so it is not removed from them. Use a longer one.`,
      );
    }
  }
}

function compileUpstream(context: ConfigContext): Upstream {
  const { problems } = context;
  const { proxy, no_proxy: noProxy, ca: caFile } = context.input.upstream;
  const checkUrl = (url: string): string | undefined =>
    /^https?:\/\//.test(url) && URL.canParse(url)
      ? undefined
      : "Write the proxy's URL like http://proxy.example:3128.";
  if (typeof proxy === "string") {
    const fault = proxy.includes("@")
      ? "This URL holds a login. Read it as a secret: `proxy: { env: HTTPS_PROXY }`."
      : checkUrl(proxy);
    if (fault !== undefined) problems.error(["upstream", "proxy"], fault);
  }
  const ca =
    caFile === undefined ? undefined : readTextFile(context, ["upstream", "ca"], context.resolve(caFile));
  try {
    if (ca) new X509Certificate(ca);
  } catch {
    problems.error(
      ["upstream", "ca"],
      "The file holds no certificate in PEM form. It should start with -----BEGIN CERTIFICATE-----.",
    );
  }
  const terms = { owner: "upstream", check: checkUrl } as const;
  return {
    proxy:
      typeof proxy === "string"
        ? { url: proxy }
        : proxy && { secret: context.declareSecret(["upstream", "proxy"], proxy, terms) },
    noProxy: noProxy.map((host) => host.toLowerCase().replace(/^\./, "*.")),
    ca,
    silenceMs: context.input.upstream.silence,
  };
}
