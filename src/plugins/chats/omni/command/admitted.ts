// Omni's records for a turn that may read only some senders. Others' text lies in quotes, reactions,
// previews and raw payloads too, and Omni adds fields with most versions, so only listed fields pass.
import type { Admits } from "../source/senders.ts";
import type { ChatRecord, EventRecord, MessageRecord } from "./records.ts";

const CONTENT =
  "textContent transcription imageDescription videoDescription documentExtraction mediaMimeType mediaUrl";
const MESSAGE = `id chatId externalId source senderPersonId senderPlatformUserId senderDisplayName isFromMe messageType
  ${CONTENT} hasMedia mediaLocalPath mediaMetadata replyToMessageId replyToExternalId isForwarded status deliveryStatus
  editedAt deletedAt platformTimestamp receivedAt createdAt updatedAt`;
const EVENT = `id externalId channel instanceId chatId personId eventType direction contentType ${CONTENT}
  replyToEventId replyToExternalId status receivedAt createdAt`;
/** Any member may be able to set a group's name and description. */
const CHAT =
  "id instanceId externalId canonicalId chatType channel participantCount messageCount lastMessageAt createdAt updatedAt";

/** Each list holds the fields that its record must have. */
function only<T extends object>(record: T, names: string): T {
  const kept = names.split(/\s+/);
  return Object.fromEntries(Object.entries(record).filter(([name]) => kept.includes(name))) as T;
}

export function admittedMessage(
  admits: Admits | undefined,
  message: MessageRecord,
): MessageRecord | undefined {
  if (!admits) return message;
  return message.isFromMe || admits(message.senderPlatformUserId) ? only(message, MESSAGE) : undefined;
}

export function admittedEvent(admits: Admits | undefined, event: EventRecord): EventRecord | undefined {
  if (!admits) return event;
  const from = event.metadata?.from;
  const isAdmitted = event.direction === "outbound" || (typeof from === "string" && admits(from));
  return isAdmitted ? only(event, EVENT) : undefined;
}

export function admittedChat(admits: Admits | undefined, chat: ChatRecord): ChatRecord {
  return admits ? only(chat, CHAT) : chat;
}
