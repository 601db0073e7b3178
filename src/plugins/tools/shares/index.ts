import type { Plugin } from "../../plugin.ts";

export const sharesPlugin: Plugin = {
  name: "shares",
  config: async () => (await import("./config.ts")).sharesConfig,
  part: async (running, io, observed) => (await import("./part.ts")).sharesPart(running, io, observed),
  service: async (io) => (await import("./crashed.ts")).sweepLedger(io.config.data, io.store),
};
