import type { Plugin } from "../../plugin.ts";

export const githubPlugin: Plugin = {
  name: "github",
};
