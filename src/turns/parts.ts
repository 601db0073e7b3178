import { mcpPart } from "../brokers/mcp/part.ts";
import { peersPart } from "../brokers/peers/part.ts";
import { rehearsalPart } from "../rehearsal/shares.ts";
import { chatPart } from "../sources/omni/part.ts";
import { watchPart } from "../watch/part.ts";
import { trafficPart } from "../watch/traffic.ts";
import type { PartFactory } from "./context.ts";
import { environmentPart } from "./environment.ts";

/** Everything that adds to a turn's sandbox. Of two values for one name, the later stands. */
export const PARTS: readonly PartFactory[] = [
  watchPart,
  environmentPart,
  mcpPart,
  chatPart,
  peersPart,
  trafficPart,
  rehearsalPart,
];
