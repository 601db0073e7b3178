import type { Plugin } from "../../plugin.ts";

export const omniPlugin: Plugin = {
  name: "omni",
};
