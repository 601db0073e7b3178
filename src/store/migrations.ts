import {
  CHAT_TABLES,
  CREDENTIAL_TABLES,
  DELIVERY_TABLES,
  DROP_TABLES,
  ERASE_TABLES,
  FAILURE_TABLES,
  FEED_TABLES,
  FINDING_TABLES,
  GATE_TABLES,
  GRANT_TABLES,
  HOME_TABLES,
  MARK_TABLES,
  NOTICE_TABLES,
  OUTBOX_TABLES,
  PAUSE_TABLES,
  RECORD_TABLES,
  SEND_TABLES,
  SPEND_TABLES,
  TIMELINE_TABLES,
  TRANSCRIPT_TABLES,
  TURN_TABLES,
} from "./migrations/format-1.ts";
import { AUDIENCE_TABLES } from "./migrations/format-2.ts";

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
