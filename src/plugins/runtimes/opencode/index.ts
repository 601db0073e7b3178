import type { Plugin } from "../../plugin.ts";
import { cliProbes } from "../probes.ts";
import { opencode } from "./runtime.ts";

export const opencodePlugin: Plugin = {
  name: "opencode",
  runtime: opencode,
  tool: cliProbes,
};
