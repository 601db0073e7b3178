import type { Plugin } from "../../plugin.ts";

export const exoPlugin: Plugin = {
  name: "exo",
};
