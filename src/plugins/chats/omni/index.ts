import type { Plugin } from "../../plugin.ts";
import { omniTool } from "./policy.ts";
import { chatSource } from "./source/source.ts";

export const omniPlugin: Plugin = {
  name: "omni",
  tool: omniTool,
  config: async () => (await import("./config.ts")).omniConfig,
  store: async () => (await import("./store.ts")).omniStore,
  part: async (running, io) => running.trigger.omni && (await import("./part.ts")).chatPart(running, io),
  authoring: async () => (await import("./authoring.ts")).omniAuthoring,
  turnCommand: "an `omni` command",
  commands: { omni: { job: "rules", load: async () => (await import("./cli.ts")).omni } },
  doctor: async (loaded, http) => (await import("./doctor.ts")).checkOmni(loaded, http),
  source: chatSource,
};
