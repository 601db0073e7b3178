import { X509Certificate } from "node:crypto";
import { dirname, resolve } from "node:path";
import { z } from "zod";
import { MIN_SECRET_LENGTH } from "../core/secrets/forms.ts";
import { ownersOfServer, ownersOfTurn } from "../core/secrets/owner.ts";
import { Vault } from "../core/secrets/vault.ts";
import type { Trigger } from "../core/types/trigger.ts";
import { UsageError } from "../lib/errors.ts";
import { suggest } from "../lib/text.ts";
import { compileAudit } from "../oversight/audit/config.ts";
import { compileNotices } from "../oversight/notices/config.ts";
import { compilePeople } from "../oversight/people/config.ts";
import { compileMcpServers } from "../plugins/tools/mcp/config.ts";
import { compileAgent, readTextFile } from "./agent.ts";
import { withReceiversValues } from "./audience.ts";
import type { Config, Upstream } from "./config.ts";
import { ConfigContext, type DeclaredSecret, resolvePath } from "./context.ts";
import { compileDatabase } from "./database.ts";
import { parseYaml, readConfigText } from "./document.ts";
import { ConfigError } from "./problems.ts";
import { namedPaths } from "./protected.ts";
import { fileSchema } from "./schema/file.ts";
import { readSecret } from "./secret-sources.ts";
import { secretUses } from "./secret-uses.ts";
import { compileTrigger } from "./trigger.ts";
import { validate } from "./validate.ts";

export interface LoadOptions {
  env?: NodeJS.ProcessEnv;
  /** In place of the file's own, to check an edit before it is written. */
  text?: string;
  /** Which secrets to read: all (the default), none, or those that one trigger's turns use. */
  secrets?: "all" | "none" | { trigger: string } | { server: string } | { under: string[] };
}

export interface Loaded {
  config: Config;
  vault: Vault;
}

/** Reads and checks a config and its secrets. Throws a ConfigError that holds every problem. */
export async function loadConfig(
  file: string,
  { env = process.env, secrets = "all", text }: LoadOptions = {},
): Promise<Loaded> {
  const context = openConfig(file, env, text);
  const { input, problems } = context;
  const agents = new Map(
    Object.entries(input.agents).map(([name, agent]) => [name, compileAgent(context, name, agent)]),
  );
  const compiled = new Map<string, Trigger>();
  for (const [name, given] of Object.entries(input.triggers)) {
    const trigger = compileTrigger(context, name, given, agents);
    if (trigger) compiled.set(name, trigger);
  }
  const triggers = withReceiversValues(compiled);
  if (input.listen.port !== 0 && input.listen.port === input.console.port) {
    problems.error(["console"], "The console must not share the port that outsiders reach. Choose another.");
  }
  const database = compileDatabase(context);
  const upstream = compileUpstream(context);
  const { people, oidc, consoleUrl, listenUrl } = compilePeople(context);
  const mcpServers = compileMcpServers(context);
  const [notices, audit] = [compileNotices(context), compileAudit(context)];

  const ofTrigger = typeof secrets === "object" && "trigger" in secrets && triggers.get(secrets.trigger);
  const wanted = context.secrets.filter(({ id, owner, path: [section, , key] }) => {
    if (typeof secrets === "string") return secrets === "all";
    if (section === "database") return true;
    if ("under" in secrets) return secrets.under.some((path) => `${id}.`.startsWith(`${path}.`));
    if ("server" in secrets) return ownersOfServer(secrets.server).includes(owner);
    return (
      ofTrigger && ownersOfTurn(ofTrigger).includes(owner) && !(section === "triggers" && key === "webhook")
    );
  });
  const uses = secretUses(context.secrets, agents.values(), triggers.values(), mcpServers.values());
  const vault = new Vault(uses);
  await readSecrets(context, wanted, vault);
  problems.throwIfAny();

  const config: Config = {
    ...input,
    file: resolve(file),
    data: context.resolve(input.data),
    database,
    upstream,
    ...{ people, oidc, consoleUrl, listenUrl, notices, audit },
    prices: new Map(Object.entries(input.prices)),
    mcpServers,
    agents,
    triggers,
    secretUses: uses,
    secretFiles: context.secrets.flatMap(({ source }) => (source.kind === "file" ? source.path : [])),
    namedPaths: namedPaths(context),
    warnings: problems.warnings.toSorted((a, b) => a.line - b.line),
  };
  return { config, vault };
}

/** For commands that work on the data folder. A half-edited config must not keep anyone from stopping a turn. */
export function dataFolderOf(file: string): string {
  const { data, problems } = parseYaml(file, readConfigText(file));
  const { version, data: folder } = fileSchema.shape;
  const input = validate(z.object({ version, data: folder }), data, problems);
  problems.throwIfAny();
  return resolvePath(dirname(resolve(file)), input?.data ?? "");
}

export function triggerNamed(config: Config, name: string): Trigger {
  const trigger = config.triggers.get(name);
  if (!trigger)
    throw new UsageError(`No trigger is named "${name}". ${suggest(name, [...config.triggers.keys()])}`);
  return trigger;
}

function openConfig(file: string, env: NodeJS.ProcessEnv, text = readConfigText(file)): ConfigContext {
  const { data, problems } = parseYaml(file, text);
  if (data === null) problems.error([], "The file is empty. Write a starter with `bulkhead init`.");
  const input = data === null ? undefined : validate(fileSchema, data, problems);
  if (!input) throw new ConfigError(problems.errors);
  return new ConfigContext(input, problems, dirname(resolve(file)), env);
}

async function readSecrets(
  { problems, env }: ConfigContext,
  secrets: readonly DeclaredSecret[],
  vault: Vault,
): Promise<void> {
  // One at a time, since a password manager may ask to be unlocked.
  for (const secret of secrets) {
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
  return {
    proxy:
      typeof proxy === "string"
        ? { url: proxy }
        : proxy && { secret: context.declareSecret(["upstream", "proxy"], proxy, checkUrl) },
    noProxy: noProxy.map((host) => host.toLowerCase().replace(/^\./, "*.")),
    ca,
    silenceMs: context.input.upstream.silence,
  };
}
