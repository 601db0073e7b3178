import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import type { HostServices } from "../../turns/context.ts";
import type { Door } from "../../turns/door.ts";

export interface McpContext {
  host: HostServices;
  /** The turn's door. */
  door: Door;
  /** The turn's id, for decoys. */
  turn: string;
  signal: AbortSignal;
}

/** The way to one run of a server. Closing the transport ends the run. */
export interface Link extends Transport {
  /** The end of what the server printed to stderr. It is for the record, not for the agent. */
  lastWords?(): string;
}

/** Says that a link can no longer be used. The cause reads on from "The MCP server NAME". */
export type Broke = (cause: string) => void;
