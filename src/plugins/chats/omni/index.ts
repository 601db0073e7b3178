import type { Plugin } from "../../plugin.ts";

export const omniPlugin: Plugin = {
  name: "omni",
  store: async () => (await import("./store.ts")).omniStore,
};
