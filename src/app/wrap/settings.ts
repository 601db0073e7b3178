// The config that wrap runs under: its own, or one of the user's triggers. `--allow` adds to either.
import { existsSync, mkdirSync } from "node:fs";
import { homedir, totalmem } from "node:os";
import { isAbsolute, join } from "node:path";
import { parseYaml } from "../../config/document.ts";
import { type Loaded, triggerNamed } from "../../config/load.ts";
import { ConfigError } from "../../config/problems.ts";
import type { Interactive, KeySource } from "../../contracts/interactive.ts";
import { messageOf, UsageError } from "../../lib/errors.ts";
import { ANTHROPIC_KEY, OPENAI_KEY } from "../../plugins/runtimes/keys.ts";
import { createOnce } from "../../store/create-once.ts";
import { loadToRun } from "../provide.ts";
import { ALLOW_FORMS, type Allowance } from "./allow.ts";

export const OWN_NAME = "wrap";

/** A person is watching, so these only keep the machine usable. */
const OWN_LIMITS = {
  time: "7d",
  memory: `${Math.floor((totalmem() * 0.75) / 1e6)}MB`,
  processes: 4096,
  disk: "50GB",
  actions: 10_000_000,
};
const OWN_DAILY = { tokens: 1_000_000_000, per_audience: "100%" };

const OWN_FILE = `# The record of \`bulkhead wrap\`. Read it with \`bulkhead turns --config\` and this file's path.
version: 1
data: ./data
`;

type Block = Record<string, unknown>;

/** Where the key for this program is. One that is not known gets a key if there is one. */
export function keySourceFor(
  name: string,
  cli: Interactive | undefined,
  env: NodeJS.ProcessEnv,
): KeySource | undefined {
  const sources = cli?.keys ?? [ANTHROPIC_KEY, OPENAI_KEY];
  const isSet = (variable: string): boolean => Boolean(env[variable]?.trim());
  // A server of one's own may need no key.
  const found =
    sources.find(({ key }) => isSet(key)) ?? sources.find(({ urlVariable }) => isSet(urlVariable));
  if (found || !cli) return found;
  throw new UsageError(
    `${name} needs a model key, and ${sources.map(({ key }) => key).join(" and ")} are not set. ` +
      `Set one, as in \`export ${sources[0]?.key}=...\`. The key stays outside the sandbox: ${name} gets a decoy. ${cli.withoutKey}`,
  );
}

export async function loadOwn(
  source: KeySource | undefined,
  allowances: readonly Allowance[],
  env: NodeJS.ProcessEnv,
): Promise<Loaded> {
  const command = allowances.find(([key]) => key === "commands");
  if (command)
    throw new UsageError(
      `--allow cannot read "${command[1]}". Give ${ALLOW_FORMS}. Any program may run already.`,
    );
  const model = source && {
    url: env[source.urlVariable]?.trim() || source.url,
    ...(env[source.key]?.trim() && { key: { env: source.key } }),
  };
  const proxy = ["HTTPS_PROXY", "https_proxy"].find((name) => env[name]);
  const direct = (env.NO_PROXY ?? env.no_proxy ?? "").split(/[\s,]+/).filter(Boolean);
  const config = {
    version: 1,
    data: "./data",
    ...(proxy && { upstream: { proxy: { env: proxy }, no_proxy: direct } }),
    agents: { [OWN_NAME]: { runtime: "command", command: ["true"], model } },
    triggers: {
      [OWN_NAME]: {
        agent: OWN_NAME,
        allow: { commands: ["**"] },
        limits: { ...OWN_LIMITS, ...(model && { daily: OWN_DAILY }) },
      },
    },
  };
  return loadWith(ownFile(env), config, OWN_NAME, OWN_NAME, allowances, env);
}

export async function loadTrigger(
  file: string,
  name: string,
  allowances: readonly Allowance[],
  env: NodeJS.ProcessEnv,
): Promise<Loaded> {
  const secrets = allowances.length > 0 ? "none" : { trigger: name };
  const loaded = await loadToRun(file, { env, secrets, turnOnly: true });
  const { agent } = triggerNamed(loaded.config, name);
  if (allowances.length === 0) return loaded;
  // Through JSON, so that a block which YAML shares between triggers is no longer shared.
  const config = JSON.parse(JSON.stringify(parseYaml(file).data)) as Block;
  return loadWith(file, config, name, agent.name, allowances, env);
}

async function loadWith(
  file: string,
  config: Block,
  trigger: string,
  agent: string,
  allowances: readonly Allowance[],
  env: NodeJS.ProcessEnv,
): Promise<Loaded> {
  for (const [key, rule] of allowances) {
    const path = key === "mounts" ? ["agents", agent] : ["triggers", trigger, "allow"];
    const block = path.reduce((outer, name) => (outer[name] ??= {}) as Block, config);
    block[key] = [...new Set([...((block[key] ?? []) as unknown[]), rule])];
  }
  try {
    return await loadToRun(file, { env, text: JSON.stringify(config), secrets: { trigger }, turnOnly: true });
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    // Nobody wrote this text, so its lines mean nothing.
    const place = (path: string): string =>
      /\.(allow|mounts)\b/.test(path)
        ? "--allow"
        : path.endsWith(".model.url")
          ? "The model's address"
          : path;
    throw new UsageError(error.problems.map(({ path, message }) => `${place(path)}: ${message}`).join("\n"));
  }
}

/** It is a config so that every command can read the record beside it. */
function ownFile(env: NodeJS.ProcessEnv): string {
  const given = env.XDG_STATE_HOME ?? "";
  const folder = join(isAbsolute(given) ? given : join(homedir(), ".local", "state"), "bulkhead");
  const file = join(folder, "wrap.yaml");
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    if (!existsSync(file)) createOnce(file, OWN_FILE);
  } catch (error) {
    throw new UsageError(
      `The record cannot be kept in ${folder}: ${messageOf(error)}. Set XDG_STATE_HOME to another folder.`,
    );
  }
  return file;
}
