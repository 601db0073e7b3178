import type { Plugin } from "../../plugin.ts";

export const modelPlugin: Plugin = {
  name: "model",
  store: async () => (await import("./store.ts")).modelStore,
};
