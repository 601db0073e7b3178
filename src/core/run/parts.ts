import { chatPart } from "../../plugins/chats/omni/part.ts";
import { mcpPart } from "../../plugins/tools/mcp/part.ts";
import { peersPart } from "../../plugins/tools/peers/part.ts";
import { rehearsalPart } from "../../plugins/tools/shares/dry-run.ts";
import { watchPart } from "../../plugins/tools/shares/part.ts";
import type { PartFactory } from "./context.ts";
import { environmentPart } from "./environment.ts";

/** Everything that adds to a turn's sandbox. Of two values for one name, the later stands. */
export const PARTS: readonly PartFactory[] = [
  watchPart,
  environmentPart,
  mcpPart,
  chatPart,
  peersPart,
  rehearsalPart,
];
