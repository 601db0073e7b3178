import type { Plugin } from "../../plugin.ts";

export const modelPlugin: Plugin = {
  name: "model",
};
