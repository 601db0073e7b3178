import { z } from "zod";
import { ALERT_KINDS } from "../inbox/item.ts";

const noticeSchema = z.object({
  kind: z.enum([
    "grant",
    "reminder",
    "finding",
    "pause",
    "held",
    "failed",
    "refused",
    ...ALERT_KINDS,
    "test",
  ]),
  /** The inbox item's id. */
  item: z.string().nullable(),
  turn: z.string().nullable(),
  /** The first is the one that it is named and folded by. */
  agents: z.array(z.string()),
  /** Redacted, but outsiders may have written it. */
  summary: z.string(),
  /** The people behind the tasks that led to its turns. */
  assigners: z.array(z.string()),
  /** Set for a repeat that is news to these people alone. */
  only: z.array(z.string()).optional(),
  at: z.number(),
});

const foldSchema = z.object({
  audience: z.string(),
  kind: noticeSchema.shape.kind,
  agent: z.string(),
});

export const raisedSchema = z.union([z.object({ notice: noticeSchema }), z.object({ fold: foldSchema })]);

export const addressedSchema = z.object({
  id: z.string(),
  audience: z.string(),
  channel: z.string(),
  notice: noticeSchema,
  /** How many notices it stands for. It is the latest of them. */
  count: z.number(),
});

export type Notice = z.output<typeof noticeSchema>;
/** Notices that agree in these count as repeats. No part of it comes from an outsider. */
export type Fold = z.output<typeof foldSchema>;
export type Addressed = z.output<typeof addressedSchema>;
