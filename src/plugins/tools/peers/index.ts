import type { Plugin } from "../../plugin.ts";

export const peersPlugin: Plugin = {
  name: "peers",
};
