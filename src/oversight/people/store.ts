import type { StoreFacet } from "../../store/facet.ts";
import { ownedOps } from "./owned-sql.ts";
import { credentialOps } from "./sql.ts";

export const peopleStore: StoreFacet = {
  operations: [credentialOps, ownedOps],
};
