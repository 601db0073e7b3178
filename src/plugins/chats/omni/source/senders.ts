// In a group where `when` admits only some senders, what the others wrote must not reach a turn.
import { firstMismatch } from "../../../../core/policy/when.ts";
import type { Condition } from "../../../../core/types/scope.ts";
import { type Json, type JsonObject, pick } from "../../../../lib/json.ts";
import type { ChatMessage } from "./protocol.ts";

/** Whether a turn may read what this sender wrote. Omni has no id for some messages. */
export type Admits = (sender: string | null | undefined) => boolean;

/** These paths hold the platform's id, which Omni also stores with each message. */
const OF_ID = [
  "sender",
  "env.OMNI_SENDER",
  "env.OMNI_PLATFORM_USER_ID",
  "executionContext.identity.platformUserId",
];
/** These say nothing of who wrote. Any other path may. */
const OF_NOBODY =
  /^(instanceId|chatId|messageId|traceId|timestamp|agent|content|contextMessages|files|executionContext\.source|env\.OMNI_(INSTANCE|CHAT|MESSAGE|TURN_ID|CHANNEL|THREAD|TRACE_ID))(\.|$)/;

const QUOTE = "[Quoting ";
const LEFT_OUT = "[A quoted message was left out]";

/** Telegram and WhatsApp name a direct chat after its person. Any other chat may be a group. */
function isDirect(chat: string, sender: Json | undefined): boolean {
  return typeof sender === "string" && [sender, `${sender}@s.whatsapp.net`, `${sender}@lid`].includes(chat);
}

/** Whose messages a turn for the sender `own` may read. Undefined when it is everyone in the chat. */
export function admittedSenders(
  when: readonly Condition[],
  chat: string,
  own: Json | undefined,
): Admits | undefined {
  const conditions = when.filter(({ path }) => !OF_NOBODY.test(path));
  if (conditions.length === 0 || isDirect(chat, own)) return undefined;
  // A stored message has no tenant, say, so with such a condition only this event's sender is known to pass.
  const isByIdAlone = conditions.every(({ path }) => OF_ID.includes(path));
  const ofSender = conditions.map((condition) => ({ ...condition, path: "sender" }));
  return (sender) =>
    typeof sender === "string" &&
    (isByIdAlone ? firstMismatch(ofSender, { sender }) === undefined : sender === own);
}

/** Without the sender's id, `not` would let everyone in. */
export function whyUnknown(when: readonly Condition[], payload: JsonObject): string | undefined {
  const unknown = when.find(({ path }) => OF_ID.includes(path) && pick(payload, path) === undefined);
  return unknown && `Omni sent no ${unknown.path}, so \`when\` cannot tell who wrote. Update Omni.`;
}

/** Says why a message is not for a trigger. */
export function whyIgnored(when: readonly Condition[], payload: JsonObject): string | undefined {
  return firstMismatch(when, payload) ?? whyUnknown(when, payload);
}

/** Omni's context and quotes name their authors only by names that anyone can take, so where some are not admitted both go whole. */
export function asSeenBy(when: readonly Condition[], chat: string, message: ChatMessage): ChatMessage {
  if (!admittedSenders(when, chat, message.payload.sender)) return message;
  const content = withoutQuotes(message.content);
  const payload: JsonObject = { ...message.payload, content };
  delete payload.contextMessages;
  return { ...message, content, payload };
}

/** Omni writes `[Quoting NAME: TEXT]` and a line break, and escapes nothing. So only the last such end is sure to be past it. */
export function withoutQuotes(content: string): string {
  const start = content.indexOf(QUOTE);
  const end = `${content}\n`.lastIndexOf("]\n");
  return start === -1 || end < start ? content : content.slice(0, start) + LEFT_OUT + content.slice(end + 1);
}
