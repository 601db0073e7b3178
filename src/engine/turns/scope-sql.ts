import { describeScope } from "../../core/policy/scope.ts";
import type { Scope } from "../../core/types/scope.ts";
import type { Lease } from "../../core/types/turn.ts";
import { operations, writing } from "../../store/db.ts";
import { mapValues, marked } from "../marked-store.ts";
import { note } from "../record/sql.ts";
import { leasedRow } from "./rows.ts";
import { turnOps } from "./sql.ts";
import { indexScope } from "./timeline-sql.ts";

export const scopeOps = operations("scope", {
  /** Stores a turn's scope once its lookups are in. */
  completeScope: marked(
    writing(async (db, { lease, scope }: { lease: Lease; scope: Scope }) => {
      await leasedRow(db, lease);
      await db
        .updateTable("turns")
        .set({ scope: JSON.stringify(scope) })
        .where("id", "=", lease.turn)
        .execute();
      await indexScope(db, lease.turn, scope);
      await note(db, lease.turn, {
        kind: "scope",
        summary: `The scope is ${describeScope(scope)}`,
        data: { scope },
      });
    }),
    {
      async mark(marks, { lease, scope }, store) {
        const { scope: stored } = await store.run(turnOps.turn, lease.turn);
        const unchanged = Object.entries(stored).filter(([name, value]) => marks.open(value) === scope[name]);
        return {
          lease,
          scope: { ...mapValues(scope, (value) => marks.mark(value)), ...Object.fromEntries(unchanged) },
        };
      },
    },
  ),
});
