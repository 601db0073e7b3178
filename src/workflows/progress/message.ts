import { z } from "zod";

/** What waits in the outbox for a report. */
export const messageSchema = z.object({
  turn: z.string(),
  place: z.enum(["status", "comment"]),
  stage: z.enum(["queued", "waiting", "running", "ended"]),
});

export type Stage = z.output<typeof messageSchema>["stage"];
