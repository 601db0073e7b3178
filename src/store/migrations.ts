import { AUDIENCE_TABLES } from "./ops/audiences.ts";
import { CHAT_TABLES } from "./ops/chats.ts";
import { OUTBOX_TABLES } from "./ops/outbox.ts";
import { ERASE_TABLES } from "./ops/erase.ts";
import { NOTICE_TABLES } from "./ops/notices.ts";
import { GATE_TABLES } from "./ops/gate.ts";
import { GRANT_TABLES } from "./ops/grant-rows.ts";
import { CREDENTIAL_TABLES } from "./ops/credentials.ts";
import { DELIVERY_TABLES } from "./ops/deliveries.ts";
import { DROP_TABLES } from "./ops/drops.ts";
import { FAILURE_TABLES } from "./ops/failures.ts";
import { HOME_TABLES } from "./ops/home.ts";
import { MARK_TABLES } from "./ops/marks.ts";
import { FEED_TABLES } from "./ops/feed.ts";
import { FINDING_TABLES } from "./ops/findings.ts";
import { PAUSE_TABLES } from "./ops/pauses.ts";
import { RECORD_TABLES } from "./ops/record.ts";
import { SEND_TABLES } from "./ops/sends.ts";
import { SPEND_TABLES } from "./ops/spend.ts";
import { TIMELINE_TABLES } from "./ops/timeline.ts";
import { TRANSCRIPT_TABLES } from "./ops/transcripts.ts";
import { TURN_TABLES } from "./ops/turn-rows.ts";

/**
 * Entry N takes a data folder from format N to N + 1. Once a format is released, its SQL never
 * changes: add an entry, and a test that opens a folder of the format before.
 */
export const MIGRATIONS: readonly string[] = [
  [
    TURN_TABLES,
    DELIVERY_TABLES,
    RECORD_TABLES,
    TRANSCRIPT_TABLES,
    SEND_TABLES,
    DROP_TABLES,
    SPEND_TABLES,
    OUTBOX_TABLES,
    CHAT_TABLES,
    GRANT_TABLES,
    GATE_TABLES,
    CREDENTIAL_TABLES,
    TIMELINE_TABLES,
    FEED_TABLES,
    FINDING_TABLES,
    MARK_TABLES,
    FAILURE_TABLES,
    PAUSE_TABLES,
    HOME_TABLES,
    NOTICE_TABLES,
    ERASE_TABLES,
  ].join("\n"),
  [AUDIENCE_TABLES].join("\n"),
];

export const FORMAT_VERSION = MIGRATIONS.length;
