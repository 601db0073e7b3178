import type { StoreFacet } from "../../store/facet.ts";
import { sortWrites } from "./audiences-sql.ts";
import { dropOps } from "./drops-sql.ts";
import { findingOps } from "./sql.ts";

export const findingsStore: StoreFacet = {
  operations: [findingOps, dropOps],
  hooks: {
    sortByAudience: sortWrites,
  },
};
