import type { Plugin } from "../../plugin.ts";

export const gitlabPlugin: Plugin = {
  name: "gitlab",
};
