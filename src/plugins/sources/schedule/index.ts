import type { Plugin } from "../../plugin.ts";
import { scheduleSource } from "./source.ts";

export const schedulePlugin: Plugin = {
  name: "schedule",
  config: async () => (await import("./config.ts")).scheduleConfig,
  source: scheduleSource(),
};
