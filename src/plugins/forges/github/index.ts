import type { Plugin } from "../../plugin.ts";
import { githubForge } from "./forge.ts";

export const githubPlugin: Plugin = {
  name: "github",
  forges: { github: githubForge },
  config: async () => (await import("./config.ts")).githubConfig,
  schemes: async () => (await import("./scheme.ts")).schemes,
};
