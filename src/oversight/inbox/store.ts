import type { StoreFacet } from "../../store/facet.ts";
import { failureOps, forgetFailure, noteFailure } from "./failures-sql.ts";
import { feedOps } from "./feed-sql.ts";
import { inboxOps } from "./sql.ts";
import { pageOps } from "./timeline-sql.ts";

export const inboxStore: StoreFacet = {
  operations: [inboxOps, failureOps, feedOps, pageOps],
  hooks: {
    turnEnded: noteFailure,
    turnRetried: (db, _retry, earlier) => forgetFailure(db, earlier.id),
    turnErased: (db, turn) => forgetFailure(db, turn.id),
  },
};
