import type { Agent } from "../../../core/types/trigger.ts";

declare module "../../../core/types/trigger.ts" {
  interface Agent {
    exo?: ExoSettings;
  }
}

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
