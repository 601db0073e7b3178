/** The names that a trigger's `allow.omni` may hold. Each one costs money at a provider. */
export const OMNI_EXTRAS = ["speak", "imagine", "film", "music", "see", "listen"] as const;
export type OmniExtra = (typeof OMNI_EXTRAS)[number];

export interface OmniPolicy {
  /** The trigger's `allow.omni`. */
  extras: readonly string[];
}

export interface ServedCommand {
  /** `pinned`: the real CLI takes the chat from shared state. `checked`: it takes anyone's id. */
  class: "pinned" | "checked";
  /** `<required>`, `[optional]` and `<rest...>`. */
  args?: string;
  /** `--switch`, `--name <value>` or `--name [optional]`, with `-x ` in front for a short form. */
  flags?: readonly string[];
  summary: string;
  /** Whether it changes something outside the turn, or spends money there. */
  writes: boolean;
  extra?: OmniExtra;
  /** Why an allow list in front of the real CLI must leave it out. */
  leaksUnbrokered?: string;
}

const values = (names: string): string[] => names.split(" ").map((name) => `--${name} <value>`);
const switches = (names: string): string[] => names.split(" ").map((name) => `--${name}`);
const PIN = ["--instance <id>", "--chat <id>"];
const REPLY = "--reply [message-id]";
const OUTPUT = "-o --output <path>";
const SHARED_SLOT = "without OMNI_CHAT it acts on whichever chat wrote last, and --chat takes any chat";

const served = {
  say: {
    class: "pinned",
    args: "<text>",
    flags: [REPLY, ...PIN],
    summary: "Send text to this chat",
    writes: true,
    leaksUnbrokered: SHARED_SLOT,
  },
  react: {
    class: "pinned",
    args: "<emoji>",
    flags: ["--message <id>", ...PIN],
    summary: "React to the message that started the turn, or to another of this chat",
    writes: true,
    leaksUnbrokered: SHARED_SLOT,
  },
  done: {
    class: "pinned",
    args: "[text]",
    flags: ["--skip", "--media <path>", ...values("text reason react caption message"), ...PIN],
    summary: "Send a last text, file or reaction, or nothing, and close the turn",
    writes: true,
  },
  history: {
    class: "pinned",
    flags: ["--limit <n>", "--before <message-id>", "--full", ...PIN],
    summary: "Show this chat's latest messages",
    writes: false,
    leaksUnbrokered: SHARED_SLOT,
  },
  where: { class: "pinned", summary: "Show this turn's instance, chat and message", writes: false },
  speak: {
    class: "pinned",
    args: "<text>",
    flags: [...values("provider voice style language speed format"), OUTPUT, ...PIN],
    summary: "Send a voice note, or save it with --output",
    writes: true,
    extra: "speak",
  },
  imagine: {
    class: "pinned",
    args: "<prompt...>",
    flags: [
      ...values("provider model count aspect-ratio size quality background output-format compression"),
      ...[OUTPUT, REPLY, ...PIN],
    ],
    summary: "Generate images and send them, or save them with --output",
    writes: true,
    extra: "imagine",
  },
  film: {
    class: "pinned",
    args: "<prompt>",
    flags: [
      ...values("provider duration resolution aspect-ratio seed extend"),
      ...values("dialogue camera shot audio-direction music style"),
      ...["--reference <path>", "--no-audio", OUTPUT, REPLY, ...PIN],
    ],
    summary: "Generate a video and send it, or save it with --output",
    writes: true,
    extra: "film",
  },
  music: {
    class: "pinned",
    args: "<prompt...>",
    flags: [
      ...values("provider model mode duration lyrics genre mood bpm instrument singer-profile style"),
      ...["--instrumental", OUTPUT],
    ],
    summary: "Generate music and save it",
    writes: true,
    extra: "music",
  },
  see: {
    class: "pinned",
    args: "<file> [prompt]",
    flags: [...values("provider language max-tokens"), REPLY, ...PIN],
    summary: "Describe an image or video",
    writes: true,
    extra: "see",
  },
  listen: {
    class: "pinned",
    args: "<file>",
    flags: [...values("provider language model format"), "--timestamps", REPLY, ...PIN],
    summary: "Transcribe audio",
    writes: true,
    extra: "listen",
  },
  send: {
    class: "checked",
    flags: [
      ...["--instance <id>", "--to <chat>", "--text <text>", "--reply-to <message-id>", "--media <path>"],
      ...values("caption reaction message sticker name phone email lat lng address poll options duration"),
      ...values("title description color url presence tts voice-id presence-delay from-chat"),
      ...switches("voice contact location multi-select embed forward"),
    ],
    summary: "Send text, media, a reaction, sticker, contact, location, poll, embed, presence or forward",
    writes: true,
  },
  "chats get": { class: "checked", args: "<id>", summary: "Show this chat", writes: false },
  "chats messages": {
    class: "checked",
    args: "<id>",
    flags: [
      ...values("limit before after since search truncate"),
      ...switches("compact media-only audio-only images-only videos-only docs-only"),
    ],
    summary: "List this chat's messages",
    writes: false,
  },
  "messages get": { class: "checked", args: "<id>", summary: "Show a message of this chat", writes: false },
  "messages search": {
    class: "checked",
    args: "<query>",
    flags: [...values("since type limit"), ...PIN],
    summary: "Search this chat's messages",
    writes: false,
    leaksUnbrokered: "it searches every chat unless --chat is given",
  },
  "events get": { class: "checked", args: "<id>", summary: "Show an event of this chat", writes: false },
  "turns get": { class: "checked", args: "<id>", summary: "Show a turn of this chat", writes: false },
  "turns list": {
    class: "checked",
    flags: [...values("status agent limit offset"), ...PIN],
    summary: "List this chat's turns",
    writes: false,
    leaksUnbrokered: "it lists the chat ids, message ids and times of every chat, with --agent too",
  },
  "turns close": {
    class: "checked",
    args: "<id>",
    flags: ["--reason <text>"],
    summary: "Close this turn, by its own id",
    writes: true,
    leaksUnbrokered: "it closes any chat's turn",
  },
} satisfies Record<string, ServedCommand>;

export type ServedName = keyof typeof served;
export const SERVED: Readonly<Record<ServedName, ServedCommand>> = served;
export const SERVED_NAMES = Object.keys(served) as ServedName[];

export interface RefusedGroup {
  class: "shared state" | "enumeration" | "not served" | "admin";
  /** A single word stands for all of its subcommands. */
  names: readonly string[];
  /** Reads on from the command's name. */
  reason: string;
  instead: string;
}

const under = (group: string, names: string): string[] => names.split(" ").map((name) => `${group} ${name}`);

export const REFUSED: readonly RefusedGroup[] = [
  {
    class: "shared state",
    names: ["open", "use", "close"],
    reason: "changes the active chat, which all chats share",
    instead: "This turn is already in its chat: see `omni where`, and end with `omni done`.",
  },
  {
    class: "enumeration",
    names: [
      ...["chats list", "persons", "turns stats", "schedule list", "slack", "journey", "status"],
      ...under("events", "list search timeline stream wait trace follow sample types metrics analytics"),
    ],
    reason: "reads across chats",
    instead: "For this chat, use `omni history`, `omni messages search` or `omni where`.",
  },
  {
    class: "not served",
    names: [
      ...under("chats", "read participants"),
      ...under("messages", "read edit delete star unstar remove-reaction"),
      ...under("schedule", "send get cancel"),
      ...["media", "tts", "completions"],
    ],
    reason: "is not served inside a turn",
    instead: "Read with `omni history` and answer with `omni say`.",
  },
  {
    class: "admin",
    names: [
      ...under("chats", "create update delete disappearing archive unarchive hide unhide"),
      ...under("chats", "pin unpin mute unmute label unlabel"),
      ...["turns close-all", ...under("events", "replay consumers schema")],
      ...`a2a access agents audit auth automations batch channels config connect connectors dead-letters
        desktop doctor follow-up install instances keys logs multitenancy owner payloads prompts providers
        replay requirements restart resync routes sandbox server settings setup sources start stop tenants
        trust update voice webhooks`.split(/\s+/),
    ],
    reason: "administers Omni",
    instead: "An operator can run it outside the turn. Tell the user with `omni say`.",
  },
];

export function isEnabled(policy: OmniPolicy, name: ServedName): boolean {
  const { extra } = SERVED[name];
  return extra === undefined || policy.extras.includes(extra);
}

export function usageOf(name: ServedName): string {
  return `omni ${name} ${SERVED[name].args ?? ""}`.trimEnd();
}
