import type { Plugin } from "../../plugin.ts";
import { giteaForge } from "./forge.ts";

export const giteaPlugin: Plugin = {
  name: "gitea",
  forges: { gitea: giteaForge, forgejo: giteaForge },
  schemes: async () => (await import("./scheme.ts")).schemes,
};
