import type { Plugin } from "../../plugin.ts";
import { cliProbes } from "../probes.ts";
import { claude } from "./runtime.ts";

export const claudePlugin: Plugin = {
  name: "claude",
  runtime: claude,
  tool: cliProbes,
};
