import type { Plugin } from "../../plugin.ts";

export const webhookPlugin: Plugin = {
  name: "webhook",
};
