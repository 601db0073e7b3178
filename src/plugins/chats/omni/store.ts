import type { StoreFacet } from "../../../store/facet.ts";
import { endChatTurn } from "./ending-sql.ts";
import { chatOps } from "./sql.ts";

export const omniStore: StoreFacet = {
  operations: [chatOps],
  hooks: {
    turnEnded: endChatTurn,
  },
};
