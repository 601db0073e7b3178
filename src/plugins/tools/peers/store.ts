import type { StoreFacet } from "../../../store/facet.ts";
import { endingOf, replyToAsker } from "./answers-sql.ts";
import { sortRooms, sortTasks } from "./audiences-sql.ts";
import { eraseFile, eraseSends } from "./erase-sql.ts";
import { roomOps } from "./rooms-sql.ts";
import { sendOps } from "./sends-sql.ts";
import { reopenTask, settleTask, taskOps } from "./tasks-sql.ts";

export const peersStore: StoreFacet = {
  operations: [sendOps, roomOps, taskOps],
  hooks: {
    async turnEnding(db, turn, outcome) {
      const ending = endingOf(outcome);
      await replyToAsker(db, turn, ending);
      await settleTask(db, turn, ending);
    },
    turnRetried: reopenTask,
    payloadErased: eraseFile,
    turnErased: eraseSends,
    async sortByAudience(db, today) {
      await sortRooms(db, today);
      await sortTasks(db, today);
    },
  },
};
