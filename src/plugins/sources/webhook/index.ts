import type { Plugin } from "../../plugin.ts";

export const webhookPlugin: Plugin = {
  name: "webhook",
  config: async () => (await import("./config.ts")).webhookConfig,
};
