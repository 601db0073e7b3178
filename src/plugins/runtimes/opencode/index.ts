import type { Plugin } from "../../plugin.ts";
import { opencode } from "./runtime.ts";

export const opencodePlugin: Plugin = {
  name: "opencode",
  runtime: opencode,
};
