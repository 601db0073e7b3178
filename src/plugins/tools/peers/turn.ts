import type { Config } from "../../../config/config.ts";
import type { RunningTurn } from "../../../core/run/part.ts";
import type { Store } from "../../../store/store.ts";

export interface PeerIo {
  store: Store;
  config: Pick<Config, "triggers" | "people" | "chains" | "queue" | "data">;
  /** Call it after queueing a turn. */
  wake(): void;
}

/** The turn that sends, and its way to the others. */
export interface PeerTurn extends RunningTurn {
  io: PeerIo;
  /** The files that it has delivered, or is storing. */
  delivered: { bytes: number };
}
