import { lines } from "./lines.ts";
import type { Words } from "./words.ts";

/** Format 1 did not note whether a turn wrote, so each of its turns that started counts as having written. */
export const format2 = ({ TEXT, INT, REAL, BLOB, STRICT, CLUSTERED, AFTER, SEARCHED }: Words): string => `
ALTER TABLE turns ADD COLUMN audience ${TEXT};
ALTER TABLE turns ADD COLUMN foreground ${INT} NOT NULL DEFAULT 0;
ALTER TABLE turns ADD COLUMN wrote ${INT} NOT NULL DEFAULT 0;
ALTER TABLE turns ADD COLUMN granted ${INT} NOT NULL DEFAULT 0;
ALTER TABLE turns ADD COLUMN attempts ${INT} NOT NULL DEFAULT 0;
ALTER TABLE turns ADD COLUMN restarts ${INT} NOT NULL DEFAULT 0;
ALTER TABLE turns ADD COLUMN wait_kind ${TEXT};
ALTER TABLE turns ADD COLUMN wait_on ${TEXT};
ALTER TABLE turns ADD COLUMN wait_detail ${TEXT};
ALTER TABLE turns ADD COLUMN wait_since ${INT};
ALTER TABLE turns ADD COLUMN wait_until ${INT};
CREATE INDEX turns_held ON turns (wait_kind, trigger, seq) WHERE wait_kind IS NOT NULL;
UPDATE turns SET wrote = 1, attempts = 1 WHERE started_at IS NOT NULL;
UPDATE turns SET foreground = 1 WHERE status IN ('queued', 'waiting') AND owner IS NOT NULL;
${lines({ TEXT, INT, STRICT, AFTER })}
CREATE TABLE key_digests (digest ${BLOB} PRIMARY KEY, turn ${INT}) ${CLUSTERED};
ALTER TABLE failures ADD COLUMN service ${TEXT};
CREATE TABLE known_configs (key ${TEXT} PRIMARY KEY, name ${TEXT} NOT NULL, at ${INT} NOT NULL) ${STRICT};
CREATE TABLE folder_notes (agent ${TEXT} NOT NULL, note ${TEXT} NOT NULL, PRIMARY KEY (agent, note)) ${STRICT};
CREATE TABLE left_folders (
  audience ${TEXT} NOT NULL, folder ${TEXT} NOT NULL, conversation ${TEXT}, PRIMARY KEY (audience, folder)
) ${STRICT};
ALTER TABLE turns ADD COLUMN reply_status ${TEXT};
ALTER TABLE outbox ADD COLUMN is_reply ${INT} NOT NULL DEFAULT 0;
ALTER TABLE failures ADD COLUMN kind ${TEXT} NOT NULL DEFAULT 'failed';
CREATE TABLE pause_stops (turn ${TEXT} PRIMARY KEY) ${STRICT};
CREATE TABLE alerts (
  id ${TEXT} PRIMARY KEY, kind ${TEXT} NOT NULL, subject ${TEXT} NOT NULL, agent ${TEXT} NOT NULL,
  trigger ${TEXT} NOT NULL, turn ${TEXT}, total ${INT} NOT NULL, created_at ${INT} NOT NULL, UNIQUE (kind, subject)
) ${STRICT};
CREATE TABLE hosts (
  id ${TEXT} PRIMARY KEY, facts ${TEXT} NOT NULL, started_at ${INT} NOT NULL, seen_at ${INT} NOT NULL,
  reloads_asked ${INT} NOT NULL, reloads_done ${INT} NOT NULL, reloaded ${TEXT}
) ${STRICT};
CREATE TABLE unsorted (format ${INT} NOT NULL) ${STRICT};
INSERT INTO unsorted SELECT 1 FROM turns LIMIT 1;
CREATE TABLE chat_pollers (bot ${TEXT} PRIMARY KEY, owner ${TEXT} NOT NULL, renewed_at ${INT} NOT NULL) ${STRICT};
CREATE TABLE chat_clearings (chat ${TEXT} PRIMARY KEY, total ${INT} NOT NULL, sent_at ${TEXT}) ${STRICT};

CREATE TABLE unlisted_places (finding ${TEXT} NOT NULL, digest ${TEXT} NOT NULL, PRIMARY KEY (finding, digest)) ${CLUSTERED};
CREATE INDEX turns_with_refusals ON turns (seq) WHERE refusals > 0;
CREATE INDEX turns_with_refusals_by_agent ON turns (agent, seq) WHERE refusals > 0;
CREATE INDEX turns_with_refusals_by_trigger ON turns (trigger, seq) WHERE refusals > 0;
${SEARCHED("entry_words")}
CREATE TABLE entry_words_reach (id ${INT} PRIMARY KEY, entry ${INT} NOT NULL) ${STRICT};

CREATE INDEX daily_spend_by_day ON daily_spend (day);
CREATE TABLE daily_shares (
  day ${TEXT} NOT NULL, trigger ${TEXT} NOT NULL, kind ${TEXT} NOT NULL, share ${TEXT} NOT NULL, turn ${TEXT} NOT NULL,
  model_calls ${INT} NOT NULL, tokens ${INT} NOT NULL, spend ${REAL} NOT NULL,
  PRIMARY KEY (day, trigger, kind, share)
) ${STRICT};
CREATE TABLE spend_waits (
  turn ${TEXT} PRIMARY KEY, day ${TEXT} NOT NULL, trigger ${TEXT} NOT NULL, kind ${TEXT} NOT NULL, share ${TEXT} NOT NULL,
  cap ${TEXT} NOT NULL, need ${REAL} NOT NULL
) ${STRICT};
CREATE INDEX spend_waits_by_need ON spend_waits (day, trigger, kind, share, cap, need);

CREATE TABLE turn_places (
  turn ${TEXT} PRIMARY KEY, line ${TEXT} NOT NULL, position ${REAL}, revision ${TEXT}, by_arrival ${INT} NOT NULL, newer ${TEXT}
) ${STRICT};
CREATE INDEX turn_places_standing ON turn_places (line, turn) WHERE newer IS NULL;

CREATE TABLE forge_reports (
  turn ${TEXT} PRIMARY KEY, seq ${INT} NOT NULL, thread ${TEXT} NOT NULL, routes ${TEXT} NOT NULL,
  has_status ${INT} NOT NULL, has_comment ${INT} NOT NULL, is_shared ${INT} NOT NULL, is_passed_on ${INT} NOT NULL,
  comment ${TEXT}, mark ${TEXT}
) ${STRICT};
CREATE INDEX forge_reports_of_thread ON forge_reports (thread, seq);

CREATE TABLE turn_labels (
  turn ${TEXT} NOT NULL, label ${TEXT} NOT NULL, is_brought ${INT} NOT NULL, PRIMARY KEY (turn, label)
) ${STRICT};
CREATE TABLE place_labels (
  place ${TEXT} NOT NULL, label ${TEXT} NOT NULL, turn ${TEXT} NOT NULL, PRIMARY KEY (place, label)
) ${STRICT};
CREATE TABLE place_holds (
  turn ${TEXT} NOT NULL, place ${TEXT} NOT NULL, name ${TEXT} NOT NULL, reads ${INT} NOT NULL, accepts ${TEXT} NOT NULL,
  PRIMARY KEY (turn, place)
) ${STRICT};
ALTER TABLE transcripts ADD COLUMN labels ${TEXT} NOT NULL DEFAULT '[]';
ALTER TABLE room_posts ADD COLUMN labels ${TEXT} NOT NULL DEFAULT '[]';

CREATE TABLE polls (
  trigger ${TEXT} PRIMARY KEY, version ${TEXT} NOT NULL, repos ${TEXT} NOT NULL, began_at ${INT} NOT NULL,
  tried_at ${INT}, succeeded_at ${INT}, paused_until ${INT} NOT NULL, problem ${TEXT}, state ${TEXT} NOT NULL
) ${STRICT};
CREATE TABLE source_cursors (
  trigger ${TEXT} PRIMARY KEY, source ${TEXT} NOT NULL, version ${TEXT} NOT NULL, position ${INT} NOT NULL
) ${STRICT};`;
