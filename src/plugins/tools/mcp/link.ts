import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import type { Door } from "../../../core/door/door.ts";
import type { HostServices } from "../../../core/run/context.ts";
import type { Owner } from "../../../core/secrets/owner.ts";
import type { Redactor } from "../../../core/secrets/redactor.ts";
import type { McpServer } from "./config.ts";

export interface McpContext {
  host: HostServices;
  /** The turn's door. */
  door: Door;
  /** The turn's id, for decoys. */
  turn: string;
  /** Whose secrets are the turn's own. */
  owners: readonly Owner[];
  signal: AbortSignal;
}

/** The secrets that are taken out of what a server says. A stdio server's own broker has searched what it fetched. */
export function redactorFor(server: McpServer, { host, owners }: McpContext): Redactor {
  return host.vault.redactor.of(owners, server.transport === "http" ? server.target : undefined);
}

/** The way to one run of a server. Closing the transport ends the run. */
export interface Link extends Transport {
  /** The end of what the server printed to stderr. It is for the record, not for the agent. */
  lastWords?(): string;
}

/** Says that a link can no longer be used. The cause reads on from "The MCP server NAME". */
export type Broke = (cause: string) => void;
