import type { EventEmitter } from "node:events";
import type { Config } from "../../config/config.ts";
import type { HostEvents } from "../../engine/events.ts";
import type { Store } from "../../store/store.ts";
import type { Dialer } from "../egress/dialer.ts";
import type { Launcher } from "../sandbox/launcher.ts";
import type { Vault } from "../secrets/vault.ts";
import type { HostClient } from "../types/http.ts";

/** What one host shares among its sources and turns. */
export interface HostServices {
  config: Config;
  vault: Vault;
  store: Store;
  launcher: Launcher;
  dialer: Dialer;
  http: HostClient;
  decoyKey: string;
  events: EventEmitter<HostEvents>;
  /** Call it after queueing a turn. */
  wake(): void;
}
