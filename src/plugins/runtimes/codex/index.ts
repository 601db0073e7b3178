import type { Plugin } from "../../plugin.ts";
import { codex } from "./runtime.ts";

export const codexPlugin: Plugin = {
  name: "codex",
  runtime: codex,
};
