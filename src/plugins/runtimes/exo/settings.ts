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
