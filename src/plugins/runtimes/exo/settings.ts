import { z } from "zod";
import { block, filledText, text, variableName } from "../../../config/schema/fields.ts";
import type { Agent } from "../../../core/types/trigger.ts";

const slug = filledText.refine(
  (value) => /^[^\s\p{C}]{1,200}$/u.test(value),
  "Give the slug, as Exo prints it.",
);

export const exoSchema = block({
  root: filledText.default("./.exo").describe("Exo's state folder."),
  agent: slug.describe("The slug of an agent that exists in Exo."),
  conversation: slug.describe("The slug of one of its conversations."),
  trusted_modules: z
    .array(z.string().regex(/^(sha256:)?[0-9a-f]{64}$/, "Give a digest as `bulkhead gate` prints it."))
    .default([])
    .describe("Digests of harness modules that need no grant."),
  workdir: filledText.optional().describe("Where Exo starts. Default: the folder that holds `root`."),
  env: z.record(variableName, text).default({}).describe("Plain variables for Exo, such as DOCKER_HOST."),
});

export interface ExoSettings {
  root: string;
  agent: string;
  conversation: string;
  /** Each starts with `sha256:`. */
  trustedModules: string[];
  workdir: string;
  /** All that Exo gets. */
  env: Record<string, string>;
}

export type ExoAgent = Agent & { exo: ExoSettings };

/** False too when a command stands in for the agent, which then runs in the sandbox like any other. */
export function isExo(agent: Agent): agent is ExoAgent {
  return agent.runtime === "exo" && agent.exo !== undefined;
}

/** What `check` prints and the record keeps. */
export const EXO_COVERAGE =
  "Bulkhead verifies the event, gates the turn, limits its time, and hides its own config, secrets and data from it. " +
  "Exo does the sandboxing: the turn's programs, requests and keys are not limited or recorded by Bulkhead.";
