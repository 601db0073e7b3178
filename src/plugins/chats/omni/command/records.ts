import { z } from "zod";

export function isUuid(text: string): boolean {
  return /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i.test(text);
}

export const anyRecord = z.record(z.string(), z.unknown());
export type AnyRecord = z.infer<typeof anyRecord>;

/** Checks the fields that are used. The rest, and the order of all, stay as Omni sent them. */
function record<Shape extends z.ZodRawShape>(shape: Shape): z.ZodType<z.infer<z.ZodObject<Shape>>> {
  const schema = z.object(shape);
  return z.custom<z.infer<typeof schema>>((value) => schema.safeParse(value).success);
}

export function dataOf<T>(schema: z.ZodType<T>): z.ZodType<T> {
  return z.object({ data: schema }).transform((answer) => answer.data);
}

const text = z.string().nullish();
const time = z.string().refine((value) => !Number.isNaN(Date.parse(value)));

export const chatRecord = record({
  id: z.string().refine(isUuid),
  instanceId: text,
  externalId: z.string(),
  canonicalId: text,
  name: text,
});
export type ChatRecord = z.infer<typeof chatRecord>;

export const messageRecord = record({
  id: z.string(),
  /** The chat's UUID. */
  chatId: z.string(),
  externalId: z.string(),
  messageType: z.string(),
  platformTimestamp: time,
  source: text,
  isFromMe: z.boolean().nullish(),
  hasMedia: z.boolean().nullish(),
  senderDisplayName: text,
  senderPlatformUserId: text,
  textContent: text,
  transcription: text,
  imageDescription: text,
  videoDescription: text,
  documentExtraction: text,
  mediaLocalPath: text,
  mediaUrl: text,
  mediaMetadata: anyRecord.nullish(),
});
export type MessageRecord = z.infer<typeof messageRecord>;

/** `chatId` is the native id here and in a turn. */
export const eventRecord = record({
  instanceId: text,
  chatId: text,
  direction: text,
  metadata: anyRecord.nullish(),
});
export type EventRecord = z.infer<typeof eventRecord>;

export const turnRecord = record({
  id: z.string(),
  instanceId: z.string(),
  chatId: z.string(),
  agentId: z.string(),
  status: z.string(),
  nudgeCount: z.number(),
  messagesSent: z.number(),
  startedAt: time,
  closedAt: time.nullish(),
});
export type TurnRecord = z.infer<typeof turnRecord>;
