import {
  hasEnded,
  type Turn,
  type TurnDetail,
  type TurnInput,
  type TurnStatus,
} from "../../core/types/turn.ts";
import { BulkheadError } from "../../lib/errors.ts";
import { clip } from "../../lib/text.ts";
import { operations, reading, writing } from "../../store/db.ts";
import { hooksOf } from "../../store/facet.ts";
import { checkpoint, note } from "../record/sql.ts";
import { createTurn, endTurn } from "./lifecycle.ts";
import { toTurn, type TurnRow, turnRow } from "./rows.ts";

export interface TurnFilter {
  limit: number;
  agent?: string;
  trigger?: string;
  status?: TurnStatus;
  /** Such as `pr=17`. */
  scope?: string;
}

export const turnOps = operations("turn", {
  /** Newest first, however far it has to look. */
  turns: reading(async (db, { limit, scope, agent, trigger, status }: TurnFilter): Promise<Turn[]> => {
    const given = Object.entries({ pair: scope, agent, trigger, status }).flatMap(([column, value]) =>
      value === undefined ? [] : { column, value },
    );
    const [from, seq] =
      scope === undefined
        ? ["turns", "seq"]
        : ["turn_scopes JOIN turns ON turns.seq = turn_scopes.seq", "turn_scopes.seq"];
    const where = given.map(({ column }) => ` AND ${column} = ?`).join("");
    const sql = `SELECT turns.* FROM ${from} WHERE 1 = 1${where} ORDER BY ${seq} DESC LIMIT ?`;
    return (await db.all<TurnRow>(sql, ...given.map(({ value }) => value), limit)).map(toTurn);
  }),

  /** The start of the event that a turn got. Null once it has been removed. */
  turnEvent: reading(async (db, { id, max }: { id: string; max: number }) => {
    const sql = "SELECT substr(payload, 1, ?) AS payload, prompt FROM turn_inputs WHERE turn = ?";
    const input = await db.get<TurnInput>(sql, max + 1, id);
    return input ? { ...input, payload: clip(input.payload, max), cut: input.payload.length > max } : null;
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
    const retry = toTurn(await turnRow(db, retried));
    for (const hooks of hooksOf(db)) await hooks.turnRetried?.(db, retry, old);
    await checkpoint(
      db,
      id,
      await note(db, id, {
        kind: "retry",
        summary: `${by} retried it as ${retried}`,
        data: { by, turn: retried },
      }),
    );
    return retry;
  }),
});
