import type { Plugin } from "../../plugin.ts";

export const giteaPlugin: Plugin = {
  name: "gitea",
};
