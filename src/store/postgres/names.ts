export const SCHEMA = "bulkhead";

/** The advisory lock under which every write happens. It spells "BLKH". */
export const WRITE_LOCK = 0x424c4b48;
export const SETUP_LOCK = WRITE_LOCK + 1;
export const WAKE_CHANNEL = "bulkhead_wake";

/** graphile-worker's schemas. There are two, so that no search for an outgoing message reads through a backlog of turns. */
export const JOB_SCHEMAS = { turns: "bulkhead_turn_jobs", outbox: "bulkhead_letter_jobs" } as const;
export const TURN_TASK = "turn";
