import type { EventEmitter } from "node:events";
import type { Config } from "../../config/config.ts";
import type { HostEvents } from "../../engine/events.ts";
import type { Downloads } from "../../plugins/tools/shares/downloads.ts";
import type { Store } from "../../store/store.ts";
import type { Door } from "../door/door.ts";
import type { Authority } from "../egress/authority.ts";
import type { Service } from "../egress/broker.ts";
import type { Dialer } from "../egress/dialer.ts";
import type { CommandHandler } from "../sandbox/commands.ts";
import type { Launcher } from "../sandbox/launcher.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import type { Observer } from "../sandbox/sightings.ts";
import type { Credentials } from "../secrets/credentials.ts";
import type { Vault } from "../secrets/vault.ts";
import type { HostClient } from "../types/http.ts";
import type { Mount } from "../types/mount.ts";
import type { Observation } from "../types/observation.ts";
import type { Trigger } from "../types/trigger.ts";
import type { ClaimedTurn } from "../types/turn.ts";

/** What one host shares among its sources and turns. */
export interface HostServices {
  config: Config;
  vault: Vault;
  store: Store;
  launcher: Launcher;
  authority: Authority;
  dialer: Dialer;
  http: HostClient;
  credentials: Credentials;
  decoyKey: string;
  events: EventEmitter<HostEvents>;
  /** Call it after queueing a turn. */
  wake(): void;
}

export interface TurnContext extends ClaimedTurn {
  host: HostServices;
  trigger: Trigger;
  door: Door;
  /** Fires when the turn must end, and when it has. */
  signal: AbortSignal;
  /** Ends the turn, with the error's message as the reason. */
  stop(error: Error): void;
}

/** What a broker or a source adds to a turn's sandbox. */
export interface TurnPart {
  mounts?: Mount[];
  files?: Record<string, string | Buffer>;
  env?: Record<string, string>;
  /** In-turn commands, by name. */
  commands?: Record<string, CommandHandler>;
  /** HTTP services, by a host name under `.bulkhead.internal`. */
  services?: Record<string, Service>;
  /** MCP servers for the agent CLI to use, by name, as the URLs of services. */
  mcpServers?: Record<string, string>;
  /** Added to the agent's instructions. */
  instructions?: string;
  /** Hears what the warden sees. Only one part may have it. */
  observer?: Observer;
  /** Hears what the HTTP broker fetches. Only one part may have it. */
  downloads?: Downloads;
  /** Called when the agent has exited, and no further program will run in the sandbox. */
  afterExit?(sandbox: Sandbox): Promise<void>;
  /** Called when the sandbox is gone, before the turn's end is stored. */
  close?(): Promise<void>;
}

/** Returns undefined for a turn that has no use for the part. */
export type PartFactory = (
  context: TurnContext,
  observed: Observation,
) => TurnPart | undefined | Promise<TurnPart | undefined>;
