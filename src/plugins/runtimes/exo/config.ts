import { homedir } from "node:os";
import { dirname } from "node:path";
import { readTextFile } from "../../../config/agent.ts";
import type { ConfigContext, TriggerNames } from "../../../config/context.ts";
import { ProgramFinder } from "../../../config/programs.ts";
import type { AgentInput } from "../../../config/schema/agent.ts";
import { type TriggerInput, triggerSchema } from "../../../config/schema/trigger.ts";
import { placeholdersIn } from "../../../core/policy/template.ts";
import { SYSTEM_PATH } from "../../../core/sandbox/layout.ts";
import type { Agent } from "../../../core/types/trigger.ts";
import { searchFolders } from "../../../lib/paths.ts";
import { exo } from "./runtime.ts";
import type { ExoSettings } from "./settings.ts";

// Lists of what holds, so that a key which is added later is an error here until it does.
const AGENT_KEYS = ["runtime", "binary", "instructions", "owner", "exo", "gate"];
const LIMIT_KEYS = ["time", "output", "actions"];
const SANDBOX_KEYS = ["checkout", "env", "secrets", "preset"];
const UNENFORCED =
  "Exo sandboxes its own turns, so Bulkhead could not enforce this. Remove it, and set it in Exo.";

export function compileExoAgent(context: ConfigContext, name: string, input: AgentInput): Agent {
  const { problems } = context;
  const at = ["agents", name];
  for (const [key, value] of Object.entries(input))
    if (!AGENT_KEYS.includes(key) && isSet(value)) problems.error([...at, key], UNENFORCED);
  if (!input.exo)
    problems.missing(
      [...at, "exo"],
      at,
      "The exo runtime needs `exo: { root: ./.exo, agent: SLUG, conversation: SLUG }`.",
    );
  if (input.exo && "EXO_EXOHARNESS_URL" in input.exo.env) {
    problems.error(
      [...at, "exo", "env", "EXO_EXOHARNESS_URL"],
      "This moves Exo's state to a server where anyone could change the agent. Remove it.",
    );
  }
  const binary = new ProgramFinder(context).locate(input.binary ?? "exo", "path");
  if (!binary.ok) problems.error([...at, "binary"], binary.reason);

  const path = binary.ok ? binary.value : "";
  const file = input.instructions === undefined ? undefined : context.resolve(input.instructions);
  return {
    name,
    runtime: "exo",
    driver: exo,
    owner: input.owner,
    gate: input.gate,
    sideChannels: "warn",
    exo: input.exo && compileSettings(context, input.exo),
    ...{ program: { file: path, names: [] }, path, argv: [], helpers: [] },
    installs: { mounts: [], links: {} },
    binFolders: [],
    instructions:
      file === undefined ? undefined : { file, text: readTextFile(context, [...at, "instructions"], file) },
  };
}

function compileSettings(context: ConfigContext, input: NonNullable<AgentInput["exo"]>): ExoSettings {
  const { PATH, HOME = homedir(), XDG_CONFIG_HOME } = context.env;
  const root = context.resolve(input.root);
  return {
    root,
    agent: input.agent,
    conversation: input.conversation,
    trustedModules: input.trusted_modules.map((digest) => digest.replace(/^(sha256:)?/, "sha256:")),
    workdir: input.workdir === undefined ? dirname(root) : context.resolve(input.workdir),
    env: {
      PATH: [...new Set([...searchFolders(PATH), ...SYSTEM_PATH])].join(":"),
      LANG: "C.UTF-8",
      // Exo finds the key to its own secrets through these two.
      HOME,
      ...(XDG_CONFIG_HOME !== undefined && { XDG_CONFIG_HOME }),
      ...input.env,
    },
  };
}

/** Checks a trigger of an Exo agent, and returns the conversation that keeps its turns in order. */
export function checkExoTrigger(
  { problems }: ConfigContext,
  { at, scope }: TriggerNames,
  input: TriggerInput,
): string {
  for (const [key, value] of Object.entries(input))
    if (SANDBOX_KEYS.includes(key) && isSet(value)) problems.error([...at, key], UNENFORCED);
  for (const [key, value] of Object.entries(input.allow))
    if (isSet(value)) problems.error([...at, "allow", key], UNENFORCED);
  const defaults: Record<string, unknown> = triggerSchema.shape.limits.parse({});
  for (const [key, value] of Object.entries(input.limits)) {
    if (!LIMIT_KEYS.includes(key) && JSON.stringify(value) !== JSON.stringify(defaults[key]))
      problems.error([...at, "limits", key], UNENFORCED);
  }

  const mixes =
    "All turns of this agent share one Exo conversation, where each can read what the others were told.";
  const fix = "To accept that, write `conversation: shared`.";
  if (placeholdersIn(input.conversation ?? "").length > 0)
    problems.error([...at, "conversation"], `${mixes} They cannot be kept apart. ${fix}`);
  else if (input.conversation === undefined && scope.length > 0)
    problems.missing(
      [...at, "conversation"],
      [...at, "scope"],
      `${mixes} That mixes different values of ${scope.join(", ")}. ${fix}`,
    );
  return input.conversation ?? "shared";
}

function isSet(value: unknown): boolean {
  return typeof value === "object" && value !== null ? Object.keys(value).length > 0 : value !== undefined;
}
