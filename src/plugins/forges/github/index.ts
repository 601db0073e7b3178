import type { Plugin } from "../../plugin.ts";

export const githubPlugin: Plugin = {
  name: "github",
  config: async () => (await import("./app-config.ts")).githubConfig,
};
