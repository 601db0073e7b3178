import type { Plugin } from "../../plugin.ts";

export const sharesPlugin: Plugin = {
  name: "shares",
  config: async () => (await import("./config.ts")).sharesConfig,
};
