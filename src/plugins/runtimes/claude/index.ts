import type { Plugin } from "../../plugin.ts";

export const claudePlugin: Plugin = {
  name: "claude",
};
