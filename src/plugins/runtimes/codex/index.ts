import type { Plugin } from "../../plugin.ts";

export const codexPlugin: Plugin = {
  name: "codex",
};
