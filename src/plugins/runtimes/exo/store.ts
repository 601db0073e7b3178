import type { Lease } from "../../../core/types/turn.ts";
import { leasedRow } from "../../../engine/turns/rows.ts";
import { operations, writing } from "../../../store/db.ts";
import type { StoreFacet } from "../../../store/facet.ts";

declare module "../../../store/db.ts" {
  interface Tables {
    exo_conversations: { name: string; turn: string; epoch: number };
  }
}

export const exoOps = operations("exo", {
  /** Takes a conversation for as long as this claim of the turn runs. False while another has it. */
  takeConversation: writing(async (db, { lease, name }: { lease: Lease; name: string }) => {
    await leasedRow(db, lease);
    const held = await db
      .selectFrom("exo_conversations as held")
      .innerJoin("turns", (join) =>
        join.onRef("turns.id", "=", "held.turn").onRef("turns.epoch", "=", "held.epoch"),
      )
      .select("name")
      .where("name", "=", name)
      .where("status", "=", "running")
      .executeTakeFirst();
    if (held) return false;
    const { turn, epoch } = lease;
    await db
      .insertInto("exo_conversations")
      .values({ name, turn, epoch })
      .onConflict((taken) => taken.column("name").doUpdateSet({ turn, epoch }))
      .execute();
    return true;
  }),
});

export const exoStore: StoreFacet = { operations: [exoOps] };
