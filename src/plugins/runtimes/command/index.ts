import type { Plugin } from "../../plugin.ts";

export const commandPlugin: Plugin = {
  name: "command",
};
