import { BulkheadError } from "../../lib/errors.ts";
import { hasEnded, type Turn, type TurnDetail, type TurnInput, type TurnStatus } from "../../turns/turn.ts";
import { reading, writing } from "../db.ts";
import { createTurn, endTurn } from "./lifecycle.ts";
import { checkpoint, note } from "./record.ts";
import { toTurn, type TurnRow, turnRow } from "./turn-rows.ts";

export interface TurnFilter {
  limit: number;
  trigger?: string;
  status?: TurnStatus;
}

export const turnOperations = {
  /** Newest first. */
  turns: reading(async (db, { limit, trigger, status }: TurnFilter): Promise<Turn[]> => {
    const sql =
      "SELECT * FROM turns WHERE trigger = COALESCE(?, trigger) AND status = COALESCE(?, status) ORDER BY seq DESC LIMIT ?";
    return (await db.all<TurnRow>(sql, trigger ?? null, status ?? null, limit)).map(toTurn);
  }),

  turn: reading(async (db, id: string): Promise<TurnDetail> => {
    const stored = await db.get<{ policy: string }>("SELECT policy FROM turn_policies WHERE turn = ?", id);
    return {
      ...toTurn(await turnRow(db, id)),
      policy: JSON.parse(stored?.policy ?? "null") as TurnDetail["policy"],
    };
  }),

  /** A running turn is ended by its host, which reads this row when it is woken. */
  cancel: writing(async (db, { id, by }: { id: string; by: string }): Promise<Turn> => {
    const row = await turnRow(db, id);
    if (hasEnded(row.status))
      throw new BulkheadError("turn_ended", `Turn ${id} has already ended, as ${row.status}.`);
    await note(db, id, { kind: "cancel", summary: `${by} asked to cancel the turn`, data: { by } });
    await db.run("UPDATE turns SET cancelled_by = ? WHERE id = ?", by, id);
    if (row.status !== "running")
      await endTurn(db, row, { status: "cancelled", reason: `Cancelled by ${by}.` });
    return toTurn(await turnRow(db, id));
  }),

  /** Queues a new turn for the same event. It gets the policy that is in force when it starts. */
  retry: writing(async (db, { id, by }: { id: string; by: string }): Promise<Turn> => {
    const old = toTurn(await turnRow(db, id));
    const input = await db.get<TurnInput>("SELECT payload, prompt FROM turn_inputs WHERE turn = ?", id);
    if (!hasEnded(old.status))
      throw new BulkheadError("turn_open", `Turn ${id} is still ${old.status}. Wait for it, or cancel it.`);
    if (!input || old.origin.command !== undefined) {
      throw new BulkheadError(
        "turn_not_retryable",
        `Turn ${id} has no stored event for its agent. Start a new one with \`bulkhead run\`.`,
      );
    }
    const retried = await createTurn(db, { ...old, ...input, origin: { ...old.origin, retry_of: id, by } });
    await checkpoint(
      db,
      id,
      await note(db, id, {
        kind: "retry",
        summary: `${by} retried it as ${retried}`,
        data: { by, turn: retried },
      }),
    );
    return toTurn(await turnRow(db, retried));
  }),
};
