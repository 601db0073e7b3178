import { shorten } from "../output.ts";
import type { MessageRecord, TurnRecord } from "../records.ts";

// The columns of the real CLI's tables. Times are in UTC, as a turn has no time zone.
type Row = Record<string, unknown>;

const DAY_MS = 86_400_000;
const CLOCK = { hour: "2-digit", minute: "2-digit" } as const;
const ICONS = new Map(
  Object.entries({ audio: "🎤", image: "📷", video: "🎥", document: "📄", sticker: "🎨" }),
);

function format(time: string, options: Intl.DateTimeFormatOptions): string {
  return new Date(time).toLocaleString("en-US", { ...options, timeZone: "UTC" }).replaceAll("\u202f", " ");
}

const shortDate = (time: string): string => format(time, { month: "short", day: "numeric", ...CLOCK });
const minuteOf = (time: string): string => new Date(time).toISOString().slice(0, 16).replace("T", " ");
const senderOf = (message: MessageRecord): string =>
  message.isFromMe ? "You" : (message.senderDisplayName ?? "Unknown");

function recentTime(time: string, now: number): string {
  const clock = minuteOf(time).slice(11);
  const daysAgo = Math.floor(now / DAY_MS) - Math.floor(Date.parse(time) / DAY_MS);
  if (daysAgo <= 0) return clock;
  if (daysAgo === 1) return `yesterday ${clock}`;
  return daysAgo < 7 ? `${format(time, { weekday: "short" })} ${clock}` : minuteOf(time).slice(5);
}

/** What Omni extracted from a message's media, each with its label. */
export function extractsOf(message: MessageRecord): [label: string, text: string][] {
  return Object.entries({
    transcription: message.transcription,
    image: message.imageDescription,
    video: message.videoDescription,
    doc: message.documentExtraction,
  }).flatMap(([label, text]) => (text ? [[label, text] satisfies [string, string]] : []));
}

export function historyRow(message: MessageRecord, full: boolean): Row {
  const { textContent, transcription, mediaLocalPath, mediaUrl } = message;
  const media = mediaLocalPath ? `[file] ${mediaLocalPath}` : mediaUrl && `[media] ${mediaUrl}`;
  const parts = [textContent, transcription && `[transcription] ${transcription}`, media];
  return {
    id: message.externalId,
    time: format(message.platformTimestamp, { month: "short", day: "2-digit", ...CLOCK, hourCycle: "h23" }),
    sender:
      message.senderDisplayName || (message.isFromMe ? "me" : message.senderPlatformUserId) || "unknown",
    type: message.messageType,
    content: shorten(parts.filter(Boolean).join(" | ") || "-", full ? 0 : 80, "…"),
  };
}

export function richRow(message: MessageRecord, truncate: number, now: number): Row {
  const icon = ICONS.get(message.messageType) ?? (message.hasMedia ? "📎" : undefined);
  const { filename, duration } = message.mediaMetadata ?? {};
  const described = extractsOf(message)[0]?.[1] ?? message.textContent;
  const media = [
    icon,
    typeof filename === "string" && filename,
    typeof duration === "number" &&
      `(${Math.floor(duration / 60)}:${String(duration % 60).padStart(2, "0")})`,
    described && `"${shorten(described, Math.min(truncate, 200))}"`,
  ];
  return {
    time: recentTime(message.platformTimestamp, now),
    from: shorten(senderOf(message), 15),
    type: icon ? message.messageType : "text",
    content: icon ? media.filter(Boolean).join(" ") : shorten(message.textContent || "-", truncate),
  };
}

export function compactRow(message: MessageRecord, truncate: number): Row {
  return {
    id: message.id,
    from: senderOf(message),
    senderId: message.senderPlatformUserId,
    type: message.messageType,
    content: shorten(message.textContent ?? "-", truncate),
    fromMe: message.isFromMe ?? false,
    timestamp: minuteOf(message.platformTimestamp),
  };
}

export function searchRow(message: MessageRecord, chatName: string): Row {
  const [extract] = extractsOf(message);
  const content = message.textContent || (extract ? `[${extract[0]}] ${extract[1]}` : "-");
  return {
    chat: shorten(chatName, 20),
    time: shortDate(message.platformTimestamp),
    type: message.messageType,
    content: content.replaceAll("\n", " ").trim(),
  };
}

export function messageSummary(message: MessageRecord): Row {
  return {
    id: message.id,
    chatId: message.chatId,
    externalId: message.externalId,
    type: message.messageType,
    source: message.source,
    isFromMe: message.isFromMe ?? false,
    timestamp: shortDate(message.platformTimestamp),
    content: message.textContent ?? "-",
    hasMedia: message.hasMedia ?? false,
    transcription: message.transcription ?? "-",
    imageDescription: message.imageDescription ?? "-",
    videoDescription: message.videoDescription ?? "-",
    documentExtraction: message.documentExtraction ?? "-",
  };
}

export function turnRow(turn: TurnRecord, now: number): Row {
  const ms = (turn.closedAt ? Date.parse(turn.closedAt) : now) - Date.parse(turn.startedAt);
  return {
    id: turn.id.slice(0, 8),
    status: turn.status,
    chat: shorten(turn.chatId, 21, "…"),
    agent: turn.agentId.slice(0, 8),
    duration:
      ms < 1000 ? `${ms}ms` : ms < 60_000 ? `${Math.round(ms / 1000)}s` : `${Math.round(ms / 60_000)}m`,
    nudges: turn.nudgeCount,
    msgs: turn.messagesSent,
  };
}
