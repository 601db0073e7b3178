import type { StoreFacet } from "../../../store/facet.ts";
import { endPeerTurn, reopenTask, taskOps } from "./answers-sql.ts";
import { sortRooms, sortTasks } from "./audiences-sql.ts";
import { sendOps } from "./sends-sql.ts";

export const peersStore: StoreFacet = {
  operations: [sendOps, taskOps],
  hooks: {
    turnEnding: endPeerTurn,
    turnRetried: reopenTask,
    async sortByAudience(db, today) {
      await sortRooms(db, today);
      await sortTasks(db, today);
    },
  },
};
