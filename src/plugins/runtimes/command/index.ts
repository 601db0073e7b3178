import type { Plugin } from "../../plugin.ts";
import { command } from "./runtime.ts";

export const commandPlugin: Plugin = {
  name: "command",
  runtime: command,
};
