import type { Plugin } from "../../plugin.ts";

export const opencodePlugin: Plugin = {
  name: "opencode",
};
