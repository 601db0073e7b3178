import type { Plugin } from "../../plugin.ts";
import { gitlabForge } from "./forge.ts";

export const gitlabPlugin: Plugin = {
  name: "gitlab",
  forges: { gitlab: gitlabForge },
  schemes: async () => (await import("./scheme.ts")).schemes,
};
