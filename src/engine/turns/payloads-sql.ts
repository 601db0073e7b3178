import { operations, reading } from "../../store/db.ts";

export const payloadOps = operations("payload", {
  /** A turn's event as JSON text, unless it has been deleted. */
  payloadOf: reading(async (db, turn: string): Promise<string | undefined> => {
    return (await db.get<{ payload: string }>("SELECT payload FROM turn_inputs WHERE turn = ?", turn))
      ?.payload;
  }),
});
