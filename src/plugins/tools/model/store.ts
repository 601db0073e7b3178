import type { StoreFacet } from "../../../store/facet.ts";
import { spendOps } from "./sql.ts";

export const modelStore: StoreFacet = {
  operations: [spendOps],
};
