import type { Plugin } from "../../plugin.ts";
import { exo } from "./runtime.ts";

export const exoPlugin: Plugin = {
  name: "exo",
  config: async () => (await import("./config.ts")).exoConfig,
  store: async () => (await import("./store.ts")).exoStore,
  runtime: exo,
  preflight: async (running, { store }) =>
    running.trigger.agent.driver === exo && (await import("./turn.ts")).takeConversation(running, store),
};
