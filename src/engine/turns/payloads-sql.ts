import { operations, reading } from "../../store/db.ts";
import { prepared, type Slots } from "../../store/prepared.ts";

const payloadOf = prepared((db, { turn }: Slots<{ turn: string }>) =>
  db.selectFrom("turn_inputs").select("payload").where("turn", "=", turn),
);

export const payloadOps = operations("payload", {
  /** A turn's event as JSON text, unless it has been deleted. */
  payloadOf: reading(async (db, turn: string) => (await payloadOf.get(db, { turn }))?.payload),
});
