import type { Plugin } from "../../plugin.ts";

export const modelPlugin: Plugin = {
  name: "model",
  config: async () => (await import("./config.ts")).modelConfig,
  store: async () => (await import("./store.ts")).modelStore,
};
