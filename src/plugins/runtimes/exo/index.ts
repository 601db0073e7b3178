import type { Plugin } from "../../plugin.ts";
import { exo } from "./runtime.ts";

export const exoPlugin: Plugin = {
  name: "exo",
  config: async () => (await import("./config.ts")).exoConfig,
  store: async () => ({ operations: [(await import("./sql.ts")).exoOps] }),
  runtime: exo,
  preflight: async (running, { store }) =>
    running.trigger.agent.driver === exo && (await import("./turn.ts")).takeConversation(running, store),
};
