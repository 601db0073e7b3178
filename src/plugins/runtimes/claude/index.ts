import type { Plugin } from "../../plugin.ts";
import { claude } from "./runtime.ts";

export const claudePlugin: Plugin = {
  name: "claude",
  runtime: claude,
};
