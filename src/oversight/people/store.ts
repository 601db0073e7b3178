import type { StoreFacet } from "../../store/facet.ts";
import { ownedOps } from "./owned-sql.ts";
import { credentialOps } from "./sql.ts";

export const peopleStore: StoreFacet = {
  operations: [credentialOps, ownedOps],
  hooks: {
    async clockSteppedBack(db, byMs) {
      await db
        .updateTable("credentials")
        .set((eb) => ({ expires_at: eb("expires_at", "+", byMs) }))
        .where("kind", "<>", "token")
        .execute();
    },
  },
};
