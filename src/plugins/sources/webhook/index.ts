import type { Plugin } from "../../plugin.ts";
import { schemesOf } from "../../schemes.ts";

export const webhookPlugin: Plugin = {
  name: "webhook",
  config: async (plugins) => {
    const [{ webhookConfig }, schemes] = await Promise.all([import("./config.ts"), schemesOf(plugins)]);
    return webhookConfig(schemes);
  },
  schemes: async () => (await import("./schemes/index.ts")).schemes,
  commands: { send: { job: "connect", load: async () => (await import("./cli.ts")).send } },
  source: {
    hasPort: true,
    listen: async (triggers, io) => (await import("./server.ts")).serveWebhooks(triggers, io),
  },
};
