import type { Plugin } from "../../plugin.ts";

export const sharesPlugin: Plugin = {
  name: "shares",
};
