import { describeScope, type Scope } from "../../policy/scope.ts";
import type { Lease } from "../../turns/turn.ts";
import { writing } from "../db.ts";
import { note } from "./record.ts";
import { indexScope } from "./timeline.ts";
import { leasedRow } from "./turn-rows.ts";

export const scopeOperations = {
  /** Stores a turn's scope once its lookups are in. */
  completeScope: writing(async (db, { lease, scope }: { lease: Lease; scope: Scope }) => {
    await leasedRow(db, lease);
    await db.run("UPDATE turns SET scope = ? WHERE id = ?", JSON.stringify(scope), lease.turn);
    await indexScope(db, lease.turn, scope);
    await note(db, lease.turn, {
      kind: "scope",
      summary: `The scope is ${describeScope(scope)}`,
      data: { scope },
    });
  }),
};
