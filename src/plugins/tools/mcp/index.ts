import type { Plugin } from "../../plugin.ts";

export const mcpPlugin: Plugin = {
  name: "mcp",
  config: async () => (await import("./config.ts")).mcpConfig,
};
