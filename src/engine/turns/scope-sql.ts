import { describeScope } from "../../core/policy/scope.ts";
import type { Scope } from "../../core/types/scope.ts";
import type { Lease } from "../../core/types/turn.ts";
import { operations, writing } from "../../store/db.ts";
import { note } from "../record/sql.ts";
import { leasedRow } from "./rows.ts";
import { indexScope } from "./timeline-sql.ts";

export const scopeOps = operations("scope", {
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
});
