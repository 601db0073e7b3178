import { REMOVED } from "../../engine/turns/rows.ts";
import { REMOVABLE_ON_HOST } from "../../oversight/audit/erase-sql.ts";

export const TURN_TABLES = `
CREATE TABLE turns (
  seq INTEGER PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  trigger TEXT NOT NULL,
  agent TEXT NOT NULL,
  party TEXT NOT NULL,
  conversation TEXT,
  scope TEXT NOT NULL,
  origin TEXT NOT NULL,
  status TEXT NOT NULL,
  reason TEXT,
  reply TEXT,
  usage TEXT,
  refusals INTEGER NOT NULL DEFAULT 0,
  -- Set while the turn is first in its conversation and any host may claim it.
  ready_at INTEGER,
  -- Follows the pauses while the turn is open, so that a claim need not pass over all that a paused agent has waiting.
  paused INTEGER NOT NULL DEFAULT 0,
  owner TEXT,
  epoch INTEGER NOT NULL DEFAULT 0,
  lease_expires INTEGER,
  cancelled_by TEXT,
  created_at INTEGER NOT NULL,
  started_at INTEGER,
  ended_at INTEGER
) STRICT;
CREATE INDEX turns_ready ON turns (ready_at, seq) WHERE ready_at IS NOT NULL AND paused = 0;
CREATE INDEX turns_open ON turns (trigger, conversation, seq) WHERE ended_at IS NULL AND conversation IS NOT NULL;
CREATE INDEX turns_leased ON turns (owner) WHERE lease_expires IS NOT NULL;
CREATE TABLE turn_inputs (turn TEXT PRIMARY KEY, payload TEXT NOT NULL, prompt TEXT) STRICT;
CREATE TABLE turn_policies (turn TEXT PRIMARY KEY, policy TEXT NOT NULL) STRICT;
CREATE TABLE open_turns (trigger TEXT PRIMARY KEY, total INTEGER NOT NULL) STRICT;`;

export const DELIVERY_TABLES = `
CREATE TABLE seen_keys (
  trigger TEXT NOT NULL, key TEXT NOT NULL, turn TEXT NOT NULL, PRIMARY KEY (trigger, key)
) STRICT, WITHOUT ROWID;
CREATE TABLE deliveries (
  seq INTEGER PRIMARY KEY,
  -- Deliveries that differ in nothing but time share a row, so a replay cannot fill the disk.
  fold TEXT,
  trigger TEXT NOT NULL,
  status TEXT NOT NULL,
  code TEXT,
  reason TEXT,
  delivery_id TEXT,
  turn TEXT,
  count INTEGER NOT NULL,
  first_at INTEGER NOT NULL,
  last_at INTEGER NOT NULL
) STRICT;
CREATE UNIQUE INDEX deliveries_fold ON deliveries (trigger, fold) WHERE fold IS NOT NULL;
CREATE INDEX deliveries_recent ON deliveries (last_at, seq);`;

export const RECORD_TABLES = `
CREATE TABLE entries (
  id INTEGER PRIMARY KEY,
  chain TEXT NOT NULL,
  seq INTEGER NOT NULL,
  kind TEXT NOT NULL,
  at INTEGER NOT NULL,
  digest TEXT NOT NULL,
  hash TEXT NOT NULL,
  salt TEXT,
  body TEXT,
  UNIQUE (chain, seq)
) STRICT;`;

export const TRANSCRIPT_TABLES = `
CREATE TABLE transcripts (
  trigger TEXT NOT NULL, conversation TEXT NOT NULL, agent TEXT NOT NULL, runtime TEXT NOT NULL,
  session TEXT NOT NULL, updated_at INTEGER NOT NULL, PRIMARY KEY (trigger, conversation)
) STRICT;
CREATE TABLE transcript_files (
  trigger TEXT NOT NULL, conversation TEXT NOT NULL, path TEXT NOT NULL, bytes BLOB NOT NULL,
  PRIMARY KEY (trigger, conversation, path)
) STRICT;`;

/** A `realm` column holds the `roomKey` of an audience. */
export const SEND_TABLES = `
CREATE TABLE sends (
  id TEXT PRIMARY KEY, chain TEXT NOT NULL, turn TEXT NOT NULL, trigger TEXT NOT NULL, realm TEXT NOT NULL,
  turns INTEGER NOT NULL, at INTEGER NOT NULL
) STRICT;
CREATE INDEX sends_chain ON sends (chain);
CREATE INDEX sends_rate ON sends (trigger, realm, at);
CREATE TABLE delivered_files (id TEXT PRIMARY KEY, name TEXT NOT NULL, sha256 TEXT NOT NULL, bytes BLOB NOT NULL) STRICT;
CREATE TABLE room_posts (
  room TEXT NOT NULL, realm TEXT NOT NULL, seq INTEGER NOT NULL, sender TEXT NOT NULL, text TEXT NOT NULL,
  at INTEGER NOT NULL, PRIMARY KEY (room, realm, seq)
) STRICT;
CREATE TABLE tasks (
  id TEXT PRIMARY KEY, chain TEXT NOT NULL, realm TEXT NOT NULL,
  assigner TEXT NOT NULL, assigner_conversation TEXT, assignee TEXT NOT NULL, assignee_conversation TEXT,
  -- Null when the result starts no turn.
  asker TEXT,
  -- 1 when it was settled only because its turn did not succeed.
  abandoned INTEGER NOT NULL,
  card TEXT NOT NULL
) STRICT;
CREATE INDEX tasks_assigner ON tasks (assigner, realm);
CREATE INDEX tasks_assignee ON tasks (assignee, realm);`;

export const DROP_TABLES = `
CREATE TABLE remote_writes (
  resource TEXT NOT NULL, query TEXT NOT NULL, party TEXT NOT NULL, turn TEXT NOT NULL,
  -- A query can be too long for PostgreSQL's indexes.
  query_digest TEXT NOT NULL,
  PRIMARY KEY (resource, query_digest, party)
) STRICT, WITHOUT ROWID;
CREATE INDEX remote_writes_recent ON remote_writes (resource, turn);
CREATE TABLE decoy_key (id INTEGER PRIMARY KEY, key TEXT NOT NULL) STRICT;`;

export const SPEND_TABLES = `
CREATE TABLE daily_spend (
  trigger TEXT NOT NULL, day TEXT NOT NULL, model_calls INTEGER NOT NULL, tokens INTEGER NOT NULL, spend REAL NOT NULL,
  PRIMARY KEY (trigger, day)
) STRICT;`;

export const OUTBOX_TABLES = `
CREATE TABLE outbox (
  seq INTEGER PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  kind TEXT NOT NULL,
  lane TEXT NOT NULL,
  turn TEXT,
  summary TEXT NOT NULL,
  body TEXT NOT NULL,
  -- Rises with each claim, so a host whose lease ran out cannot put off another host's try.
  attempts INTEGER NOT NULL DEFAULT 0,
  -- The next try, or the end of the lease. Null while an earlier letter of the lane is unsent.
  next_at INTEGER,
  created_at INTEGER NOT NULL
) STRICT;
CREATE INDEX outbox_due ON outbox (kind, next_at) WHERE next_at IS NOT NULL;
CREATE INDEX outbox_lanes ON outbox (kind, lane, seq);`;

export const CHAT_TABLES = `
-- One row for each chat turn that has not ended.
CREATE TABLE chat_turns (
  turn TEXT PRIMARY KEY,
  trigger TEXT NOT NULL,
  instance TEXT NOT NULL,
  chat TEXT NOT NULL,
  -- Omni's own turn, while it is open.
  omni_turn TEXT,
  answered INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX chat_turns_chat ON chat_turns (trigger, instance, chat);
CREATE TABLE chat_resets (
  trigger TEXT NOT NULL, conversation TEXT NOT NULL, total INTEGER NOT NULL, PRIMARY KEY (trigger, conversation)
) STRICT;`;

export const GRANT_TABLES = `
CREATE TABLE grants (
  id TEXT PRIMARY KEY,
  turn TEXT NOT NULL,
  agent TEXT NOT NULL,
  type TEXT NOT NULL,
  summary TEXT NOT NULL,
  details TEXT NOT NULL,
  digest TEXT NOT NULL,
  state TEXT NOT NULL,
  decided_by TEXT,
  reason TEXT,
  use_within INTEGER NOT NULL,
  created_at INTEGER NOT NULL,
  expires_at INTEGER NOT NULL
) STRICT;
CREATE UNIQUE INDEX grants_of_turn ON grants (turn) WHERE type = 'turn';
CREATE INDEX grants_live ON grants (expires_at) WHERE state IN ('open', 'approved');`;

export const GATE_TABLES = `
CREATE TABLE observations (agent TEXT PRIMARY KEY, report TEXT NOT NULL, at INTEGER NOT NULL) STRICT;
CREATE TABLE exo_conversations (name TEXT PRIMARY KEY, turn TEXT NOT NULL, epoch INTEGER NOT NULL) STRICT;`;

export const CREDENTIAL_TABLES = `
CREATE TABLE credentials (
  id TEXT PRIMARY KEY,
  kind TEXT NOT NULL,
  hash TEXT NOT NULL UNIQUE,
  holder TEXT NOT NULL,
  name TEXT,
  created_at INTEGER NOT NULL,
  expires_at INTEGER,
  used_at INTEGER,
  revoked_at INTEGER
) STRICT;
CREATE TABLE served_urls (name TEXT PRIMARY KEY, url TEXT NOT NULL) STRICT;`;

export const TIMELINE_TABLES = `
CREATE INDEX turns_by_status ON turns (status, seq);
CREATE INDEX turns_by_agent ON turns (agent, seq);
CREATE INDEX turns_by_trigger ON turns (trigger, seq);
CREATE INDEX turns_by_agent_status ON turns (agent, status, seq);
CREATE INDEX turns_by_trigger_status ON turns (trigger, status, seq);
CREATE TABLE turn_scopes (pair TEXT NOT NULL, seq INTEGER NOT NULL, PRIMARY KEY (pair, seq)) STRICT, WITHOUT ROWID;
CREATE TABLE daily_turns (
  trigger TEXT NOT NULL, day TEXT NOT NULL, status TEXT NOT NULL,
  turns INTEGER NOT NULL, refusals INTEGER NOT NULL, tokens INTEGER NOT NULL, spend REAL NOT NULL, run_ms INTEGER NOT NULL,
  PRIMARY KEY (trigger, day, status)
) STRICT, WITHOUT ROWID;`;

export const FEED_TABLES = "CREATE INDEX deliveries_by_trigger ON deliveries (trigger, last_at, seq);";

export const FINDING_TABLES = `
CREATE TABLE findings (
  id TEXT PRIMARY KEY,
  -- A digest of kind, parties and subject, by which repeats fold.
  fold TEXT NOT NULL,
  status TEXT NOT NULL,
  last_at INTEGER NOT NULL,
  owners TEXT NOT NULL,
  body TEXT NOT NULL
) STRICT;
CREATE INDEX findings_fold ON findings (fold, status);
CREATE INDEX findings_recent ON findings (status, last_at);
CREATE TABLE finding_turns (finding TEXT NOT NULL, turn TEXT NOT NULL, PRIMARY KEY (finding, turn)) STRICT;
CREATE TABLE share_writers (
  path TEXT NOT NULL, party TEXT NOT NULL, turn TEXT NOT NULL, turns INTEGER NOT NULL, PRIMARY KEY (path, party)
) STRICT;`;

export const MARK_TABLES = `
CREATE INDEX finding_turns_by_turn ON finding_turns (turn);
CREATE INDEX room_posts_recent ON room_posts (at);`;

export const FAILURE_TABLES = `
CREATE TABLE failures (id INTEGER PRIMARY KEY, turn TEXT NOT NULL UNIQUE, trigger TEXT NOT NULL, agent TEXT NOT NULL) STRICT;
CREATE INDEX failures_folded ON failures (trigger, agent, id);`;

export const PAUSE_TABLES = `
CREATE TABLE pauses (party TEXT PRIMARY KEY, owner TEXT, paused_by TEXT NOT NULL, finding TEXT, at INTEGER NOT NULL) STRICT;`;

export const HOME_TABLES = `
CREATE TABLE home (id INTEGER PRIMARY KEY, machine TEXT NOT NULL, name TEXT NOT NULL) STRICT;`;

export const NOTICE_TABLES = `
CREATE TABLE notice_folds (
  audience TEXT NOT NULL, kind TEXT NOT NULL, agent TEXT NOT NULL,
  until INTEGER NOT NULL, sent INTEGER NOT NULL, held INTEGER NOT NULL,
  -- The latest notice that is held back.
  latest TEXT,
  PRIMARY KEY (audience, kind, agent)
) STRICT;`;

export const ERASE_TABLES = `
ALTER TABLE turns ADD COLUMN removed INTEGER NOT NULL DEFAULT ${REMOVED.nothing};
CREATE INDEX turns_kept ON turns (removed, ended_at) WHERE ended_at IS NOT NULL;
CREATE INDEX entries_removable ON entries (at) WHERE ${REMOVABLE_ON_HOST};
CREATE INDEX deliveries_to_erase ON deliveries (turn) WHERE turn IS NOT NULL;
CREATE INDEX grants_to_erase ON grants (turn);
CREATE INDEX share_writers_to_erase ON share_writers (turn);
CREATE INDEX remote_writes_to_erase ON remote_writes (turn);
CREATE INDEX sends_to_erase ON sends (turn);
CREATE INDEX room_posts_to_erase ON room_posts (sender);`;
