import { z } from "zod";
import type { ConfigFacet } from "../../config/facet.ts";
import { type Mode, MODES } from "./finding.ts";

declare module "../../config/schema/file.ts" {
  interface FileInput {
    side_channels: Mode;
  }
}

declare module "../../config/schema/agent.ts" {
  interface AgentInput {
    side_channels?: Mode;
  }
}

declare module "../../core/types/trigger.ts" {
  interface Agent {
    sideChannels: Mode;
  }
}

const mode = z.enum(MODES).describe("What a finding does: warn, pause or deny.");

export const findingsConfig: ConfigFacet = {
  keys: () => ({ file: { side_channels: mode.default("warn") }, agent: { side_channels: mode.optional() } }),
  agent: (context, input, { driver }) => ({
    // Bulkhead does not watch the turns of an external runtime.
    sideChannels: driver.external ? "warn" : (input.side_channels ?? context.input.side_channels),
  }),
};
