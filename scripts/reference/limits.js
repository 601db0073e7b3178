// The limits reference. No figure is written here: each comes from the schema, or from the constant that enforces it.
import { sections } from "./config.js";
import { valuesAt } from "./constants.js";
import { code, table } from "./table.js";

const inUnits = (units) => (value) => {
  const [size, name] = units.find(([size]) => value % size === 0);
  return `${(value / size).toLocaleString("en-US")} ${name}`;
};

const FORMATS = {
  count: (value) => value.toLocaleString("en-US"),
  size: inUnits([
    [2 ** 30, "GiB"],
    [2 ** 20, "MiB"],
    [1e6, "MB"],
    [1e3, "kB"],
    [2 ** 10, "KiB"],
    [1, "bytes"],
  ]),
  time: inUnits([
    [3_600_000, "h"],
    [60_000, "min"],
    [1000, "s"],
    [1, "ms"],
  ]),
};

/** By heading, rows of: what is limited, the limit, what happens past it. `{FORMAT PLACE}` is a constant. */
const FIXED = {
  "Both ports": [
    ["Path and headers", "{size src/common SERVER_OPTIONS.maxHeaderSize}", "431"],
    ["Time to send the headers", "{time src/common SERVER_OPTIONS.headersTimeout}", "408"],
    ["Time to send the request", "{time src/common SERVER_OPTIONS.requestTimeout}", "408"],
    ["An idle connection", "{time src/common SERVER_OPTIONS.keepAliveTimeout}", "Closed"],
    ["An answer left unread", "{time src/common STALLED_MS}, or up to twice that", "Closed"],
    [
      "Connections, each at most a quarter of `ulimit -n`",
      "{count src/plugins/sources/webhook MAX_CONNECTIONS} for webhooks, {count src/app/api MAX_CONNECTIONS} for the console",
      "The one that has waited longest is closed",
    ],
  ],
  "`bulkhead wrap`": [
    ["Files in the folder, without packages", "{count src/app/wrap MAX_SURVEYED_NAMES}", "It does not start"],
    ["A file of git's settings", "{size src/app/wrap MAX_GIT_FILE_BYTES}", "What it names is not guarded"],
    ["Typed input that waits to be read", "{size src/app/wrap MAX_UNREAD_KEYS}", "More is dropped"],
    ["An escape sequence", "{size src/app/wrap MAX_PENDING}", "The rest is shown as text"],
    [
      "Closed loopback ports that it prints, or any turn's record notes",
      "{count src/plugins/tools/shares MAX_NOTED_PORTS}",
      "The rest are left out",
    ],
    ["Kinds of refusal that it prints", "{count src/app/wrap MAX_SHOWN_REFUSALS}", "The rest are counted"],
  ],
  Webhooks: [
    ["A body, packed or unpacked", "{size src/core/verify MAX_BODY_BYTES}", "413, or 400 if unpacked"],
    [
      "All bodies still arriving",
      "{size src/plugins/sources/webhook MAX_HELD_BYTES}",
      "The oldest over {size src/plugins/sources/webhook SMALL_BODY_BYTES} get 503",
    ],
    [
      "Signed bodies over {size src/lib/large-json LARGE_JSON_LENGTH} that wait to be read, one at a time",
      "{size src/plugins/sources/webhook MAX_WAITING_BYTES}",
      "503",
    ],
    [
      "JSON. The depth also limits a turn's requests, models, MCP and the API",
      "{count src/lib MAX_JSON_DEPTH} levels, {count src/lib MAX_JSON_VALUES} values",
      "400",
    ],
    ["Fields of a form", "{count src/ MAX_FORM_FIELDS}", "400"],
    ["Signatures in a header", "{count src/ MAX_SIGNATURES}", "The rest are not tried"],
    ["A challenge", "{count src/ MAX_CHALLENGE_LENGTH} characters", "400"],
    [
      "Text that `matches` reads",
      "{count src/core/policy MAX_MATCHED_LENGTH} characters",
      "The event is ignored",
    ],
    ["A scope value", "{count src/ MAX_SCOPE_LENGTH} characters", "422"],
    ["A conversation's name", "{size src/ MAX_CONVERSATION_BYTES}", "422"],
    [
      "Tries of `bulkhead send`",
      "{count src/plugins/sources/webhook MAX_ATTEMPTS}. Waits double from {time src/plugins/sources/webhook FIRST_WAIT_MS}, or follow `Retry-After` up to {time src/plugins/sources/webhook MAX_WAIT_MS}",
      "Exit 1",
    ],
  ],
  "Forge jobs": [
    ["Repositories in a list", "{count src/workflows/forge MAX_REPOS}", "A config error"],
    [
      "Characters of a comment in which a mention is sought",
      "{count src/workflows/jobs MAX_READ_CHARACTERS}",
      "The rest is not searched",
    ],
    ["Characters of a command", "{count src/workflows/jobs MAX_REQUEST}", "Cut"],
    ["Pushes in a turn", "{count src/workflows/jobs MAX_PUSHES}", "Refused"],
    ["Logs of failed jobs", "{count src/workflows/jobs MAX_LOGS}", "Left out"],
    ["One log", "{size src/workflows/jobs MAX_LOG_BYTES}", "Left out"],
    ["Characters of all logs", "{count src/workflows/jobs MAX_LOG_CHARACTERS}", "Only the ends are kept"],
    [
      "Pages of one of the forge's lists",
      "{count src/workflows/forge MAX_PAGES}",
      "`show` says that its end is missing. Nothing is opened, and no job starts",
    ],
    [
      "Answers that a poll keeps for their ETags",
      "{size src/workflows/poll MAX_CACHED_BYTES}",
      "Asked for anew",
    ],
    ["A poll's pause for a rate limit", "{time src/workflows/poll MAX_PAUSE_MS}", "It asks again"],
    ["Remarks in a review", "{count src/workflows/in-turn MAX_REMARKS}", "Exit 2"],
    ["Characters of a title", "{count src/workflows/in-turn MAX_TITLE}", "Exit 2"],
    ["A file or stdin of `bulkhead forge`", "{size src/workflows/in-turn MAX_FILE_BYTES}", "Refused"],
    [
      "Reads that the host makes for a turn's `bulkhead forge`",
      "{count src/workflows/in-turn MAX_HOST_READS}",
      "Exit 1",
    ],
    ["Characters of `AGENTS.md`", "{count src/workflows/in-turn MAX_INSTRUCTIONS}", "Cut"],
    [
      "Characters of a reply that the host posts",
      "{count src/workflows/progress MAX_REPLY_CHARACTERS}",
      "Cut",
    ],
    ["Tries of a progress report", "For {time src/workflows/progress KEEP_MS}", "Given up"],
    [
      "Pages of a Gitea pull request's timeline",
      "{count src/plugins/forges/gitea MAX_TIMELINE_PAGES}",
      "A later push counts as a moved head",
    ],
  ],
  Schedules: [
    [
      "Open turns of one trigger",
      "{count src/plugins/sources/schedule MAX_OPEN_TURNS}",
      "The due time is skipped",
    ],
  ],
  Config: [
    [
      "Problems that are printed",
      "{count src/config MAX_SHOWN_PROBLEMS}",
      "The rest are counted. `--json` has all",
    ],
    [
      "The file",
      "{size src/config MAX_CONFIG_BYTES}, {count src/config MAX_DEPTH} levels, {count src/config MAX_ALIASES} uses of anchors",
      "Exit 2",
    ],
    ["A network rule", "{count src/ MAX_RULE_LENGTH} characters", "Exit 2"],
    ["An `instructions` file", "{size src/ MAX_TEXT_FILE_BYTES}", "Exit 2"],
    [
      "A secret",
      "{size src/ MAX_SECRET_BYTES}, and {time src/config COMMAND_TIMEOUT_MS} for its command",
      "Exit 2",
    ],
    ["The shortest secret that is redacted", "{count src/ MIN_SECRET_LENGTH} characters", "`check` warns"],
    ["Examples in one list of `tests`", "{count src/ MAX_EXAMPLES}", "Exit 2"],
    ["Proposals of `learn` for one trigger", "{count src/authoring MAX_LISTED}", "The rest are not listed"],
    ["Changes in `check --against-history`", "{count src/authoring MAX_CHANGES}", "The rest are not listed"],
  ],
  "A turn": [
    ["Trying a service that is down", "{time src/engine/turns SERVICE_PATIENCE_MS}", "It fails"],
    ["Waiting for room for its checkout", "{time src/engine/turns DISK_PATIENCE_MS}", "It fails"],
    ["Waiting for its ref", "{time src/engine/turns REF_PATIENCE_MS}", "It fails"],
    [
      "The pause between attempts",
      "From {time src/engine/turns FIRST_DELAY_MS} to {time src/engine/turns MAX_DELAY_MS}",
      "Longer only by `Retry-After`",
    ],
    [
      "An outage that the inbox does not show",
      "{time src/oversight/inbox OUTAGE_SHOWN_AFTER_MS}",
      "One item",
    ],
    ["Times queued again after its host stopped", "{count src/engine/turns MAX_RESTARTS}", "`interrupted`"],
    [
      "Older events that `supersede` compares a new one with",
      "{count src/engine/supersede MAX_RIVALS}",
      "The rest run",
    ],
    ["Its record", "{size src/ MAX_TURN_BYTES}", "The turn fails"],
    [
      "Text of an entry, and of a refusal",
      "{count src/ MAX_ENTRY_CHARACTERS} and {count src/ MAX_REFUSAL_CHARACTERS} characters",
      "Cut, and marked with `cut_at`",
    ],
    ["Its reply", "{count src/core MAX_REPLY} characters", "Cut, and its last line says so"],
    [
      "A quote of the event in the prompt",
      "{count src/ MAX_QUOTED_CHARACTERS} characters",
      "Cut, and the prompt says so",
    ],
    [
      "A program's arguments, and its environment",
      "{count warden/enforce MAX_WORDS} words and {size warden/enforce MAX_STRINGS} each",
      "`E2BIG`",
    ],
    ["A file copied from the host's `/etc`", "{size src/core/sandbox MAX_SETTING_BYTES}", "Left out"],
    ["A transcript", "{size src/ MAX_TRANSCRIPT_BYTES}", "The next turn starts afresh"],
    ["OpenCode's history", "{count src/ MAX_HISTORY_CHARACTERS} characters", "The oldest turns are dropped"],
    [
      "Sandboxes that a host has built ahead",
      "{count src/engine/scratch MAX_SPARES}, each for {time src/engine/scratch SPARE_KEPT_MS}",
      "The oldest is closed",
    ],
    ["Open `omni` and `bulkhead` commands", "{count src/core/sandbox MAX_OPEN_CALLS}", "Exit 1"],
    [
      "A lookup's answer",
      "{size src/core/run/lookups MAX_ANSWER_BYTES} within {time src/core/run/lookups TIMEOUT_MS}",
      "The turn fails",
    ],
    [
      "An answer for `confirm` or a GitHub App",
      "{size src/core/egress/host-json MAX_ANSWER_BYTES} within {time src/core/egress TIMEOUT_MS}",
      "The turn fails",
    ],
    [
      "The gate's reading of an agent",
      "{time src/ READ_WITHIN_MS}, or `limits.time` if less",
      "The turn is refused",
    ],
    [
      "Exo's instructions and prompt together",
      "{size src/plugins/runtimes/exo MAX_PROMPT_BYTES}",
      "The turn does not run",
    ],
  ],
  "A turn's requests": [
    ["Path and query", "{count src/ MAX_TARGET_LENGTH} characters", "403"],
    [
      "Tries beyond `max`, for writes that surely did not happen",
      "{count src/core/policy SPARE_ATTEMPTS}",
      "403",
    ],
    ["All headers", "{size src/core/egress MAX_HEADER_BYTES}", "403"],
    [
      "A JSON or form body. Other bodies and answers have no limit",
      "{size src/ MAX_READ_BODY_BYTES}, {count src/core/policy MAX_KEYS} keys",
      "403",
    ],
    ["Open requests", "{count src/core/egress MAX_OPEN_REQUESTS}", "429"],
    ["What open requests hold", "{size src/core/egress/exchange MAX_HELD_BYTES}", "403"],
    ["Connections to one address", "{count src/core/sandbox MAX_CONNECTIONS_PER_LISTENER}", "Closed"],
    ["Name lookup, connection, handshake", "{time src/core/egress CONNECT_TIMEOUT_MS} each", "502"],
  ],
  Pushes: [
    ["New commits", "{count src/plugins/tools/git MAX_COMMITS}", "Refused"],
    ["Changed files, once for each commit", "{count src/plugins/tools/git MAX_FILES}", "Refused"],
    ["The pack, and its new objects unpacked", "{size src/plugins/tools/git MAX_PUSH_BYTES} each", "Refused"],
    ["A commit's message and headers, or a link", "{size src/plugins/tools/git MAX_COMMIT_BYTES}", "Refused"],
    ["A path", "{count src/plugins/tools/git MAX_PATH_LENGTH} characters", "Refused"],
    ["A diff for a person", "{size src/plugins/tools/git MAX_DIFF_BYTES}", "Refused"],
    ["Packs examined in a turn", "{count src/plugins/tools/git MAX_PACKS}", "The rest are refused"],
    [
      "Git's list of a tree, of changes or of refs",
      "{size src/plugins/tools/git MAX_PRINTED_BYTES}",
      "This push and the turn's later ones are refused",
    ],
  ],
  "Posted text": [
    [
      "One text",
      "{count src/workflows/markdown MAX_TEXT_CHARACTERS} characters, and {count src/workflows/markdown MAX_BLOCK_TOKENS} parser tokens, which is about three for each paragraph or cell",
      "Posted as a code block",
    ],
    [
      "All texts of a request",
      "{count src/workflows/markdown MAX_REQUEST_CHARACTERS} characters. Each paragraph and cell counts a few more",
      "Posted as a code block",
    ],
    [
      "Nesting. A quote is one level, and a list two",
      "{count src/workflows/markdown MAX_DEPTH} levels",
      "Posted as a code block",
    ],
    [
      "Backticks in a row, in code",
      "Fewer than {count src/workflows/markdown MAX_BACKTICKS}",
      "Posted as a code block",
    ],
  ],
  Models: [
    ["A request", "{size src/ MAX_MODEL_REQUEST_BYTES}", "An error to the agent"],
    [
      "One event of an answer, or an answer that is no stream",
      "{size src/ MAX_REPLY_SIZE}",
      "An error to the agent",
    ],
    [
      "An answer under a cap, if the request sets no limit",
      "{count src/ DEFAULT_ANSWER_TOKENS} tokens",
      "The provider stops",
    ],
  ],
  MCP: [
    ["A request", "{size src/plugins/tools MAX_REQUEST_BYTES}", "The call fails"],
    ["Open calls to a server", "{count src/plugins/tools/mcp MAX_OPEN_CALLS}", "The call fails"],
    [
      "Unfinished requests to an HTTP server",
      "{count src/plugins/tools/mcp MAX_OPEN_REQUESTS}",
      "The call fails",
    ],
    ["Starts of a server in one turn", "{count src/plugins/tools/mcp MAX_STARTS}", "The call fails"],
    ["Pages of a listing", "{count src/plugins/tools/mcp MAX_PAGES}", "The call fails"],
    [
      "Notifications and stray lines after one start",
      "{count src/plugins/tools/mcp MAX_UNASKED}. A server's own request counts as {count src/plugins/tools/mcp REQUEST_WEIGHT}",
      "The call fails",
    ],
    ["A server's instructions", "{count src/plugins/tools/mcp MAX_INSTRUCTIONS} characters", "Cut"],
  ],
  Labels: [
    ["Labels in a config", "{count src/config MAX_LABELS}", "The config does not load"],
    ["Items in a list from a lookup", "{count src/core/policy MAX_LIST_ITEMS}", "The turn is refused"],
    [
      "Characters of a closed reply that a person is asked about",
      "{count src/core/policy MAX_SHOWN_REPLY}",
      "It is not sent",
    ],
    [
      "A call with a closed provider tool that a person is asked about",
      "{size src/plugins/tools/model MAX_SHOWN_CALL_BYTES}",
      "The tool stays closed",
    ],
  ],
  Grants: [
    [
      "Requests of one turn",
      "{count src/engine/grants MAX_OPEN_REQUESTS} open, {count src/engine/grants MAX_REQUESTS} in all",
      "Refused",
    ],
    [
      "Running turns that wait for a person, on one host",
      "{count src/engine/queue MAX_ASKING_TURNS}",
      "Their triggers' other turns wait",
    ],
    ["A request's body", "{size src/ MAX_ASKED_BODY_BYTES}", "Refused"],
    ["All that is shown for one action", "{size src/ MAX_SUBJECT_BYTES}", "Refused"],
  ],
  "Agents that work together": [
    ["A text", "{count src/ MAX_TEXT} characters", "Refused. A reply is cut"],
    ["A file", "{size src/ MAX_COMMAND_FILE_BYTES}, or MCP's limit for a request", "Refused"],
    [
      "The part of a file that the approver sees",
      "{count src/plugins/tools/peers MAX_PREVIEW} characters",
      "The request says so",
    ],
  ],
  Checkouts: [
    [
      "All mirrors",
      "{size src/plugins/tools/checkout MAX_MIRROR_BYTES}, and half of the room that there is without them",
      "What was used longest ago is removed",
    ],
    ["An unused chain of a mirror", "{count src/plugins/tools/checkout UNUSED_DAYS} days", "It is removed"],
    [
      "Chains of one repository",
      "{count src/plugins/tools/checkout MAX_CHAINS}",
      "What was used longest ago is removed",
    ],
    ["Packs in a chain", "{count src/plugins/tools/checkout MAX_CHAIN}", "The small ones are joined"],
    [
      "Submodules",
      "{count src/plugins/tools/checkout MAX_SUBMODULES}, nested {count src/plugins/tools/checkout MAX_NESTING} deep",
      "The turn fails",
    ],
    [
      "With `depth`, commits after the event's own",
      "At least {count src/plugins/tools/checkout MAX_COMMITS_BEHIND}",
      "The ref counts as not holding the commit",
    ],
    [
      "What git lists in one sandbox",
      "{size src/plugins/tools/checkout MAX_PRINTED_BYTES}",
      "The turn fails",
    ],
  ],
  Packages: [
    [
      "A host's client, asked for its registry",
      "{time src/plugins/tools/packages CLIENT_TIMEOUT_MS}",
      "A config error",
    ],
    ["Redirects of one read", "{count src/plugins/tools/packages MAX_REDIRECTS}", "502"],
    [
      "An index page that the broker reads",
      "{size src/plugins/tools/packages MAX_PAGE_BYTES}",
      "Its files are refused",
    ],
    [
      "Free room that the cache leaves on its disk",
      "{size src/plugins/tools/packages RESERVE_BYTES}, or half of a small one",
      "Passed on, and not kept",
    ],
    ["Age of a cached file", "{time src/plugins/tools/packages MAX_AGE_MS}", "Fetched again"],
    [
      "Files on their way into the cache",
      "{count src/plugins/tools/packages MAX_FILLS}, and a quarter of `package_cache`",
      "Passed on, and not kept",
    ],
  ],
  "Shares and findings": [
    [
      "Free room on the file system of a writable share or the workspace",
      "{size warden/enforce RESERVE_BYTES} and {count warden/enforce RESERVE_FILES} files, or a quarter of a small one",
      "The turn fails",
    ],
    [
      "Free room for the data folder",
      "{size src/engine RESERVE_BYTES}, or an eighth of a small file system",
      "Queued turns wait, and running ones fail",
    ],
    ["One turn's marks in the ledger", "{count warden/watch MAX_MARKS}", "Writes fail with `EDQUOT`"],
    [
      "Distinct sightings of files, and of addresses",
      "{count warden/enforce MAX_SIGHTINGS} each",
      "A `lost_events` finding",
    ],
    [
      "Writes and removals. A long path counts as several",
      "{count warden/enforce MAX_WRITES}",
      "A `lost_events` finding",
    ],
    ["Names looked up", "{count src/ MAX_LOOKUPS}", "A `lost_events` finding"],
    ["Signs of one kind at the brokers", "{count src/ MAX_SIGHTINGS}", "A `lost_events` finding"],
    [
      "Places in a finding",
      "{count src/ MAX_PLACES}",
      "The rest are only counted, up to {count src/ MAX_COUNTED_PLACES}",
    ],
    ["Parties in a finding", "{count src/ MAX_PARTIES}", "The first two and the latest are listed"],
  ],
  Chats: [
    [
      "A message from Omni",
      "{size src/plugins/chats/omni MAX_MESSAGE_BYTES}",
      "Dropped, and listed in `deliveries`",
    ],
    [
      "Attachments of one message",
      "{count src/workflows/chat MAX_ATTACHMENTS}, and {size src/workflows/chat MAX_ATTACHMENT_BYTES}",
      "Left out. `filesLeftOut` counts those past the number",
    ],
    [
      "A reply",
      "{count src/workflows/chat MAX_REPLY_CHARACTERS} characters",
      "Cut, and its last line says so",
    ],
    [
      "One piece of a reply on Slack or Telegram",
      "{count src/workflows/chat MAX_PIECE_CHARACTERS} characters, {count src/workflows/chat MAX_PIECE_SPANS} changes of style, and {time src/workflows/chat SEND_TIMEOUT_MS} to send",
      "The next piece, or another try",
    ],
    [
      "An answer from Slack or Telegram",
      "{size src/workflows/chat API_LIMITS.maxBytes} within {time src/workflows/chat API_LIMITS.timeoutMs}",
      "The request fails",
    ],
    ["Uses of each `bulkhead chat` command", "{count src/workflows/chat MAX_CHAT_USES} in a turn", "Refused"],
    [
      "A file for `bulkhead chat send-file`",
      "{size src/core/sandbox MAX_COMMAND_FILE_BYTES}, or what `omni` takes",
      "The command fails",
    ],
    [
      "The wait of `bulkhead chat` after a 429",
      "{time src/workflows/chat RATE_WAIT_MS}",
      "The command fails",
    ],
    [
      "`bulkhead chat history`",
      "{count src/workflows/chat MAX_HISTORY} messages, from the first {count src/plugins/chats/slack THREAD_PAGES.count} pages of {count src/plugins/chats/slack THREAD_PAGES.size} in a Slack thread",
      "The rest are not listed",
    ],
    [
      "The lease of the host that polls Telegram",
      "{time src/workflows/chat POLLER_LEASE_MS}",
      "Another host takes over",
    ],
    [
      "Messages held while the store fails, without JetStream",
      "{size src/plugins/chats/omni MAX_UNSTORED_BYTES}",
      "Dropped, and logged",
    ],
    [
      "A stream that Bulkhead creates",
      "{count src/plugins/chats/omni MAX_STREAM_MESSAGES} messages",
      "NATS applies the limit",
    ],
    [
      "Arguments of `omni`",
      "{count src/plugins/chats/omni MAX_ARGS}, and {size src/plugins/chats/omni MAX_ARGV_BYTES}",
      "The command fails",
    ],
    ["A file for `omni`", "{size src/plugins/chats/omni MAX_FILE_BYTES}", "The command fails"],
    [
      "An answer from Omni",
      "{size src/plugins/chats/omni API_LIMITS.maxBytes} within {time src/plugins/chats/omni API_LIMITS.timeoutMs}",
      "The command fails",
    ],
    [
      "An answer to a paid command",
      "{size src/plugins/chats/omni GENERATION_LIMITS.maxBytes} within {time src/plugins/chats/omni GENERATION_LIMITS.timeoutMs}",
      "The command fails",
    ],
    [
      "The wait of `omni say` or `send-file` for earlier replies",
      "{time src/workflows/chat EARLIER_REPLY_WAIT_MS}",
      "It waits no longer",
    ],
    [
      "Messages searched for admitted senders",
      "{count src/plugins/chats/omni SIFTED.messages} or `--limit`, and {count src/plugins/chats/omni SIFTED.search} hits of a search",
      "The rest are not seen",
    ],
  ],
  "The console and the API": [
    ["A body", "{size src/app/api MAX_BODY_BYTES}", "413"],
    ["Login attempts from one address", "{count src/ LOGINS_PER_MINUTE} a minute", "429"],
    ["A login link, and a session", "{time src/ LINK_LIFE_MS} and {time src/ SESSION_LIFE_MS}", "It expires"],
    ["Streams and exports of one person", "{count src/app/api MAX_STREAMS_PER_PERSON}", "429"],
    [
      "Turns in one retry or cancel",
      "{count src/app MAX_BULK}",
      "400 for ids. A filter says that there are more",
    ],
    ["Items in a page", "{count src/app/api MAX_PAGE}", "400"],
    [
      "Rows that one page scans",
      "{count src/ MAX_SCANNED_TURNS} turns, or {count src/app/api MAX_SCANNED_ENTRIES} entries",
      "The page is short",
    ],
    [
      "Inbox items of a kind among which yours come first",
      "{count src/app/api MAX_SORTED}",
      "The rest are by age",
    ],
    [
      "A reply in a list, and a turn's event",
      "{count src/app/api MAX_LISTED_REPLY} and {count src/app/api MAX_EVENT_CHARACTERS} characters",
      "Cut",
    ],
    ["A word in a search", "{count src/oversight/audit MAX_WORD_LENGTH} characters", "Its start counts"],
    [
      "The distinct words of one entry",
      "{count src/oversight/audit MAX_INDEXED_CHARACTERS} characters",
      "The rest are not in the index",
    ],
    [
      "The index's lag behind the record",
      "{time src/oversight/audit INDEX_EVERY_MS}, while a host serves",
      "A search reads the rest entry by entry",
    ],
    [
      "The age of a full check of the record",
      "{time src/app/api FULL_CHECK_LASTS_MS}",
      "The next visit starts another",
    ],
    [
      "New entries that one visit checks",
      "{count src/app/api MAX_NEW_ENTRIES}",
      "It says that more are left",
    ],
    [
      "Problems that a check lists",
      "{count src/oversight/audit/verify MAX_PROBLEMS}",
      "The rest are left out",
    ],
    [
      "Deliveries, and findings, that change between two looks of a stream",
      "{count src/oversight/inbox MAX_CHANGES} of each",
      "The older ones are not told",
    ],
    [
      "A conversation, on each side of a turn",
      "{count src/oversight/inbox MAX_EXCHANGES} turns among its chat's nearest {count src/oversight/inbox MAX_CHAT_TURNS}, and {count src/oversight/inbox MAX_SAID} characters of a message",
      "The rest are left out",
    ],
    [
      "A turn's labels, and its waits",
      "{count src/oversight/inbox MAX_NOTED} of each",
      "The rest are only in its record",
    ],
  ],
  Images: [
    ["An image's name", "{count src/plugins/roots/image MAX_LENGTH} characters", "The config does not load"],
    [
      "A pull",
      "{time src/plugins/roots/image MAX_PULL_MS}, {size src/plugins/roots/image LIMITS.memory} of memory, and {size src/plugins/roots/image MAX_PULL_BYTES} for the layers and their files",
      "It fails",
    ],
    [
      "What a pull leaves free",
      "{size src/plugins/roots/image RESERVE_BYTES} and {count src/plugins/roots/image RESERVE_FILES} files, or a quarter of a small disk",
      "It fails",
    ],
    ["An image's variables", "{size src/plugins/roots/image MAX_ENV_BYTES}", "The pull fails"],
    [
      "Files and folders directly in `/`, `/opt`, `/var` and `/home`",
      "{count src/plugins/roots/image MAX_MOUNTS}",
      "The config does not load",
    ],
    [
      "Links there, and entries in `/etc`",
      "{count src/plugins/roots/image/layout MAX_LINKS}",
      "The config does not load",
    ],
  ],
  "The host": [
    ["The store's answer to `/healthz`", "{time src/engine/hosts HEALTH_WITHIN_MS}", "503"],
    ["A host's answer to `bulkhead reload`", "{time src/app RELOAD_WITHIN_MS}", "The command fails"],
    ["A host's silence", "{time src/engine/hosts SILENT_MS}", "`status` and `reload` leave it out"],
    [
      "Log lines for one problem",
      "{count src/ LINES_PER_WINDOW} a minute",
      "One more line, with their count",
    ],
    [
      "Waiting for SQLite's lock",
      "{time src/store/sqlite BUSY_TIMEOUT_MS} for each commit",
      "503, and actions are refused",
    ],
    ["A statement on PostgreSQL", "{time src/store/postgres STATEMENT_MS}", "It fails"],
    ["A notice's detail", "{count src/oversight/notices MAX_DETAIL} characters", "Cut"],
    [
      "Tries of a notice",
      "For {time src/oversight/notices KEEP_MS}, at most {time src/engine/outbox LAST_RETRY_MS} apart",
      "Given up, and logged",
    ],
    [
      "Open turns in a checkpoint, running ones first",
      "{count src/oversight/audit MAX_OPEN_HEADS}",
      "The rest are left out",
    ],
    ["A file of checkpoints", "{size src/oversight/audit MAX_FILE_BYTES}", "`verify` fails"],
  ],
};

const CONSTANT = /\{(count|size|time) ([^}]+)\}/g;

export async function render() {
  const places = [...JSON.stringify(FIXED).matchAll(CONSTANT)].map(([, , place]) => place);
  const values = await valuesAt(places, "limits");
  const fill = (text) =>
    text.replace(CONSTANT, (_, format, place) => FORMATS[format](values[places.indexOf(place)]));
  const fixed = Object.entries(FIXED).map(
    ([heading, rows]) =>
      `## ${heading}\n\n${table([["What", "Limit", "Past it"], ...rows.map((row) => row.map(fill))])}`,
  );
  const settings = sections()
    .flatMap(({ keys }) => keys)
    .filter(({ node }) => node["x-range"])
    .map(({ path, node }) => [
      code(path),
      node.default === undefined ? "" : code(node.default),
      node["x-range"],
    ]);

  return `# Limits

You can change the limits under [Settings](#settings). All others are fixed.

## Settings

[The config reference](config.md) says what each key means.

${table([["Key", "Default", "Range"], ...settings])}

${fixed.join("\n\n")}

## What is not limited

- **Webhooks by address or by second.** Behind a proxy all senders share one address, so such a limit would let a stranger lock the real sender out. A request with no valid signature is only counted, and connections and bodies that strangers hold open give way to newer ones. A large flood still slows every sender, and can push out a delivery that is still arriving. Limit rates in the proxy.
- **The bytes that a signed sender stores.** \`queue\` counts events, and nothing is pruned without [retention](../guides/audit.md#retention).
- **A turn's use of idle cores.** Turns that compete get equal shares.`;
}
