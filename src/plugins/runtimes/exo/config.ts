import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { z } from "zod";
import type { ConfigContext } from "../../../config/context.ts";
import type { ConfigFacet, TriggerContext } from "../../../config/facet.ts";
import { ProgramFinder } from "../../../config/programs.ts";
import type { AgentInput } from "../../../config/schema/agent.ts";
import { block, filledText, text, variableName } from "../../../config/schema/fields.ts";
import { EVERYONE } from "../../../core/audience/audience.ts";
import { placeholdersIn } from "../../../core/policy/template.ts";
import { SYSTEM_PATH } from "../../../core/sandbox/layout.ts";
import type { Agent, Trigger } from "../../../core/types/trigger.ts";
import { searchFolders } from "../../../lib/paths.ts";
import { exo } from "./runtime.ts";
import type { ExoSettings } from "./settings.ts";

declare module "../../../config/schema/agent.ts" {
  interface AgentInput {
    exo?: z.output<typeof exoSchema>;
  }
}

const slug = filledText.refine(
  (value) => /^[^\s\p{C}]{1,200}$/u.test(value),
  "Give the slug, as Exo prints it.",
);

const exoSchema = block({
  root: filledText.prefault("./.exo").describe("Exo's state folder."),
  agent: slug.describe("The slug of an agent that exists in Exo."),
  conversation: slug.describe("The slug of one of its conversations."),
  trusted_modules: z
    .array(z.string().regex(/^(sha256:)?[0-9a-f]{64}$/, "Give a digest as `bulkhead gate` prints it."))
    .default([])
    .describe("Digests of harness modules that need no grant."),
  workdir: filledText.optional().describe("Where Exo starts. Default: the folder that holds `root`."),
  env: z.record(variableName, text).default({}).describe("Plain variables for Exo, such as DOCKER_HOST."),
}).describe("For the runtime `exo`: the Exo agent to run.");

export const exoConfig: ConfigFacet = {
  keys: () => ({ agent: { exo: exoSchema.optional() } }),
  agent(context, input, { name, driver }) {
    if (driver === exo) return compileAgent(context, name, input);
    if (input.exo && !driver.external)
      context.problems.error(["agents", name, "exo"], "Only the exo runtime takes this. Remove it.");
    return {};
  },
  trigger: (context, trigger) => (trigger.agent.driver === exo ? withOneConversation(context, trigger) : {}),
  notes: ({ agent }) => (agent.driver.external ? [agent.driver.coverage] : []),
};

function compileAgent(context: ConfigContext, name: string, input: AgentInput): Partial<Agent> {
  const { problems } = context;
  const at = ["agents", name];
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
  const { root, workdir } = input.exo ?? {};
  context.protect(`the Exo state of "${name}"`, root, workdir && join(workdir, ".exo"));

  const path = binary.ok ? binary.value : "";
  return { exo: input.exo && compileSettings(context, input.exo), program: { file: path, names: [] }, path };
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

/** Refuses what needs turns kept apart. The conversation that it sets keeps them in order. */
function withOneConversation(
  { problems, at, input, names: { scope } }: TriggerContext,
  { source, audience }: Trigger,
): Partial<Trigger> {
  if (audience.chat)
    problems.error(
      [...at, source ?? ""],
      "An Exo agent has one conversation, in which chats would cross. Use another runtime for chat.",
    );
  if ((input.audience ?? EVERYONE.id) !== EVERYONE.id)
    problems.error(
      [...at, "audience"],
      "An Exo agent has one conversation, which all of its turns see. Remove this.",
    );
  if ([input.allow.peers, input.allow.rooms].some((rules) => rules?.length))
    problems.error(
      [...at, "allow"],
      "An Exo agent can receive and reply, but not send. Remove `peers` and `rooms`.",
    );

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
  return {
    conversation: input.conversation ?? "shared",
    // A turn that another agent starts keeps the audience of its chain.
    audience: input.peer ? audience : { ...audience, declared: EVERYONE.id },
  };
}
