import type { Plugin } from "../../plugin.ts";
import { cliProbes } from "../probes.ts";
import { codex } from "./runtime.ts";

export const codexPlugin: Plugin = {
  name: "codex",
  runtime: codex,
  tool: cliProbes,
};
