import type { StoreFacet } from "../../../store/facet.ts";
import { endPeerTurn, reopenTask, taskOps } from "./answers-sql.ts";
import { sortRooms, sortTasks } from "./audiences-sql.ts";
import { eraseFile, eraseSends } from "./erase-sql.ts";
import { roomOps } from "./rooms-sql.ts";
import { sendOps } from "./sends-sql.ts";

export const peersStore: StoreFacet = {
  operations: [sendOps, roomOps, taskOps],
  hooks: {
    turnEnding: endPeerTurn,
    turnRetried: reopenTask,
    payloadErased: eraseFile,
    turnErased: eraseSends,
    async sortByAudience(db, today) {
      await sortRooms(db, today);
      await sortTasks(db, today);
    },
  },
};
