import { flagOf } from "../argv.ts";
import type { Call, Handler } from "../call.ts";
import { failing } from "../failure.ts";
import { fields, type Output, plain, table } from "../output.ts";
import { isUuid, type MessageRecord } from "../records.ts";
import { choiceOf, integerOf, invalid, nameOf, sinceOf } from "../values.ts";
import { compactRow, extractsOf, historyRow, messageSummary, richRow, searchRow, turnRow } from "./rows.ts";

const MAX_MESSAGES = 1000;
const ONLY = {
  "audio-only": "audio",
  "images-only": "image",
  "videos-only": "video",
  "docs-only": "document",
};

const info = (message: string): Output => plain(`ℹ ${message}`, { info: message });

export const history: Handler = async (call) => {
  const messages = await listMessages(call, 10).catch(failing("Failed to fetch history"));
  if (messages.length === 0) return info("No messages found.");
  const full = call.flags.has("full");
  const rows = messages.map((message) => historyRow(message, full));
  return table(messages, rows, { empty: "", cellWidth: full ? 0 : 50 });
};

export const chatsGet: Handler = async ({ chat }) =>
  fields(await chat.record().catch(failing("Failed to get chat", 3)));

export const chatsMessages: Handler = async (call) => {
  const now = Date.now();
  const truncate = integerOf(call, "truncate", 0, 1_000_000) ?? 0;
  const type = Object.entries(ONLY).find(([flag]) => call.flags.has(flag))?.[1];
  const search = flagOf(call, "search")?.toLowerCase();
  const sinceText = flagOf(call, "since");
  const since = sinceText ? sinceOf(sinceText, now).getTime() : -Infinity;
  const mentions = (message: MessageRecord, word: string): boolean =>
    [message.textContent, ...extractsOf(message).map(([, text]) => text)].some((text) =>
      text?.toLowerCase().includes(word),
    );
  const messages = (await listMessages(call, 100).catch(failing("Failed to get messages")))
    .filter((message) => type === undefined || message.messageType === type)
    .filter((message) => !search || mentions(message, search))
    .filter((message) => Date.parse(message.platformTimestamp) >= since);
  const rows = messages.map((message) =>
    call.flags.has("compact") ? compactRow(message, truncate) : richRow(message, truncate, now),
  );
  return table(messages, rows, { empty: "No messages found.", cellWidth: truncate === 0 ? 0 : 50 });
};

async function listMessages(call: Call, defaultLimit: number): Promise<MessageRecord[]> {
  const limit = integerOf(call, "limit", 1, MAX_MESSAGES) ?? defaultLimit;
  const before = await boundOf(call, "before");
  const after = await boundOf(call, "after");
  const anchors = [before?.id, after?.id].filter(Boolean);
  const messages = await call.chat.messages({
    limit: Math.min(MAX_MESSAGES, limit + anchors.length),
    before: before?.time,
    after: after?.time,
    mediaOnly: call.flags.has("media-only") ? "true" : undefined,
  });
  return messages.filter((message) => !anchors.includes(message.id)).slice(0, limit);
}

/** The real CLI's help asks for a message id, but Omni takes only a time, and includes it. Both work here. */
async function boundOf(call: Call, name: string): Promise<{ time: string; id?: string } | undefined> {
  const text = flagOf(call, name);
  if (!text) return undefined;
  if (/^\d{4}-\d\d-\d\d/.test(text) && !Number.isNaN(Date.parse(text))) {
    return { time: new Date(text).toISOString() };
  }
  const { id, platformTimestamp } = await call.chat.message(text);
  return { id, time: platformTimestamp };
}

export const messagesGet: Handler = async ({ chat, args: [id = ""] }) =>
  fields(messageSummary(await chat.message(id).catch(failing("Failed to get message"))));

export const messagesSearch: Handler = async (call) => {
  const query = {
    search: call.args[0],
    limit: integerOf(call, "limit", 1, 100) ?? 20,
    since: sinceOf(flagOf(call, "since") ?? "7d", Date.now()).toISOString(),
    messageType: nameOf(call, "type"),
  };
  const messages = await call.chat.search(query).catch(failing("Search failed"));
  if (messages.length === 0) return info("No messages found matching your search.");
  const { name, externalId } = await call.chat.record();
  const rows = messages.map((message) => searchRow(message, name ?? externalId));
  return table(messages, rows, { empty: "" });
};

export const eventsGet: Handler = async ({ chat, args: [id = ""] }) =>
  fields(await chat.event(id).catch(failing("Failed to get event")));

export const turnsGet: Handler = async ({ chat, args: [id = ""] }) => fields(await chat.turn(id));

export const turnsList: Handler = async (call) => {
  const agentId = flagOf(call, "agent");
  if (agentId !== undefined && !isUuid(agentId)) throw invalid("agent", agentId, "Use the agent's UUID.");
  const offset = integerOf(call, "offset", 0, 1_000_000) ?? 0;
  const { items, total } = await call.chat.turns({
    status: choiceOf(call, "status", ["open", "done", "timeout"]),
    agentId,
    limit: integerOf(call, "limit", 1, 200) ?? 50,
    offset,
  });
  const rows = items.map((turn) => turnRow(turn, Date.now()));
  const { json, human } = table(items, rows, { empty: "No turns found." });
  return { json, human: `${human}Total: ${total} | Showing ${offset + 1}–${offset + items.length}\n` };
};
