import { operations, reading } from "../../store/db.ts";
import { inputOf } from "./rows.ts";

export const payloadOps = operations("payload", {
  /** A turn's event as JSON text, unless it has been deleted. */
  payloadOf: reading(async (db, turn: string) => (await inputOf(db, turn))?.payload),
});
