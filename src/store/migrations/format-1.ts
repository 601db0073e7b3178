import type { Words } from "./words.ts";

export const format1 = ({ TEXT, INT, REAL, BLOB, COUNTER, STRICT, CLUSTERED }: Words): string => `
CREATE TABLE turns (
  seq ${COUNTER},
  id ${TEXT} NOT NULL UNIQUE,
  trigger ${TEXT} NOT NULL,
  agent ${TEXT} NOT NULL,
  party ${TEXT} NOT NULL,
  conversation ${TEXT},
  scope ${TEXT} NOT NULL,
  origin ${TEXT} NOT NULL,
  status ${TEXT} NOT NULL,
  reason ${TEXT},
  reply ${TEXT},
  usage ${TEXT},
  refusals ${INT} NOT NULL DEFAULT 0,
  ready_at ${INT},
  paused ${INT} NOT NULL DEFAULT 0,
  owner ${TEXT},
  epoch ${INT} NOT NULL DEFAULT 0,
  lease_expires ${INT},
  cancelled_by ${TEXT},
  created_at ${INT} NOT NULL,
  started_at ${INT},
  ended_at ${INT}
) ${STRICT};
CREATE INDEX turns_ready ON turns (ready_at, seq) WHERE ready_at IS NOT NULL AND paused = 0;
CREATE INDEX turns_open ON turns (trigger, conversation, seq) WHERE ended_at IS NULL AND conversation IS NOT NULL;
CREATE INDEX turns_leased ON turns (owner) WHERE lease_expires IS NOT NULL;
CREATE TABLE turn_inputs (turn ${TEXT} PRIMARY KEY, payload ${TEXT} NOT NULL, prompt ${TEXT}) ${STRICT};
CREATE TABLE turn_policies (turn ${TEXT} PRIMARY KEY, policy ${TEXT} NOT NULL) ${STRICT};
CREATE TABLE open_turns (trigger ${TEXT} PRIMARY KEY, total ${INT} NOT NULL) ${STRICT};

CREATE TABLE seen_keys (
  trigger ${TEXT} NOT NULL, key ${TEXT} NOT NULL, turn ${TEXT} NOT NULL, PRIMARY KEY (trigger, key)
) ${CLUSTERED};
CREATE TABLE deliveries (
  seq ${COUNTER},
  fold ${TEXT},
  trigger ${TEXT} NOT NULL,
  status ${TEXT} NOT NULL,
  code ${TEXT},
  reason ${TEXT},
  delivery_id ${TEXT},
  turn ${TEXT},
  count ${INT} NOT NULL,
  first_at ${INT} NOT NULL,
  last_at ${INT} NOT NULL
) ${STRICT};
CREATE UNIQUE INDEX deliveries_fold ON deliveries (trigger, fold) WHERE fold IS NOT NULL;
CREATE INDEX deliveries_recent ON deliveries (last_at, seq);

CREATE TABLE entries (
  id ${COUNTER},
  chain ${TEXT} NOT NULL,
  seq ${INT} NOT NULL,
  kind ${TEXT} NOT NULL,
  at ${INT} NOT NULL,
  digest ${TEXT} NOT NULL,
  hash ${TEXT} NOT NULL,
  salt ${TEXT},
  body ${TEXT},
  UNIQUE (chain, seq)
) ${STRICT};

CREATE TABLE transcripts (
  trigger ${TEXT} NOT NULL, conversation ${TEXT} NOT NULL, agent ${TEXT} NOT NULL, runtime ${TEXT} NOT NULL,
  session ${TEXT} NOT NULL, updated_at ${INT} NOT NULL, PRIMARY KEY (trigger, conversation)
) ${STRICT};
CREATE TABLE transcript_files (
  trigger ${TEXT} NOT NULL, conversation ${TEXT} NOT NULL, path ${TEXT} NOT NULL, bytes ${BLOB} NOT NULL,
  PRIMARY KEY (trigger, conversation, path)
) ${STRICT};

CREATE TABLE sends (
  id ${TEXT} PRIMARY KEY, chain ${TEXT} NOT NULL, turn ${TEXT} NOT NULL, trigger ${TEXT} NOT NULL, realm ${TEXT} NOT NULL,
  turns ${INT} NOT NULL, at ${INT} NOT NULL
) ${STRICT};
CREATE INDEX sends_chain ON sends (chain);
CREATE INDEX sends_rate ON sends (trigger, realm, at);
CREATE TABLE delivered_files (id ${TEXT} PRIMARY KEY, name ${TEXT} NOT NULL, sha256 ${TEXT} NOT NULL, bytes ${BLOB} NOT NULL) ${STRICT};
CREATE TABLE room_posts (
  room ${TEXT} NOT NULL, realm ${TEXT} NOT NULL, seq ${INT} NOT NULL, sender ${TEXT} NOT NULL, text ${TEXT} NOT NULL,
  at ${INT} NOT NULL, PRIMARY KEY (room, realm, seq)
) ${STRICT};
CREATE TABLE tasks (
  id ${TEXT} PRIMARY KEY, chain ${TEXT} NOT NULL, realm ${TEXT} NOT NULL,
  assigner ${TEXT} NOT NULL, assigner_conversation ${TEXT}, assignee ${TEXT} NOT NULL, assignee_conversation ${TEXT},
  asker ${TEXT},
  abandoned ${INT} NOT NULL,
  card ${TEXT} NOT NULL
) ${STRICT};
CREATE INDEX tasks_assigner ON tasks (assigner, realm);
CREATE INDEX tasks_assignee ON tasks (assignee, realm);

CREATE TABLE remote_writes (
  resource ${TEXT} NOT NULL, query ${TEXT} NOT NULL, party ${TEXT} NOT NULL, turn ${TEXT} NOT NULL,
  query_digest ${TEXT} NOT NULL,
  PRIMARY KEY (resource, query_digest, party)
) ${CLUSTERED};
CREATE INDEX remote_writes_recent ON remote_writes (resource, turn);
CREATE TABLE decoy_key (id ${COUNTER}, key ${TEXT} NOT NULL) ${STRICT};

CREATE TABLE daily_spend (
  trigger ${TEXT} NOT NULL, day ${TEXT} NOT NULL, model_calls ${INT} NOT NULL, tokens ${INT} NOT NULL, spend ${REAL} NOT NULL,
  PRIMARY KEY (trigger, day)
) ${STRICT};

CREATE TABLE outbox (
  seq ${COUNTER},
  id ${TEXT} NOT NULL UNIQUE,
  kind ${TEXT} NOT NULL,
  lane ${TEXT} NOT NULL,
  turn ${TEXT},
  summary ${TEXT} NOT NULL,
  body ${TEXT} NOT NULL,
  attempts ${INT} NOT NULL DEFAULT 0,
  next_at ${INT},
  created_at ${INT} NOT NULL
) ${STRICT};
CREATE INDEX outbox_due ON outbox (kind, next_at) WHERE next_at IS NOT NULL;
CREATE INDEX outbox_lanes ON outbox (kind, lane, seq);

CREATE TABLE chat_turns (
  turn ${TEXT} PRIMARY KEY,
  trigger ${TEXT} NOT NULL,
  instance ${TEXT} NOT NULL,
  chat ${TEXT} NOT NULL,
  omni_turn ${TEXT},
  answered ${INT} NOT NULL DEFAULT 0
) ${STRICT};
CREATE INDEX chat_turns_chat ON chat_turns (trigger, instance, chat);
CREATE TABLE chat_resets (
  trigger ${TEXT} NOT NULL, conversation ${TEXT} NOT NULL, total ${INT} NOT NULL, PRIMARY KEY (trigger, conversation)
) ${STRICT};

CREATE TABLE grants (
  id ${TEXT} PRIMARY KEY,
  turn ${TEXT} NOT NULL,
  agent ${TEXT} NOT NULL,
  type ${TEXT} NOT NULL,
  summary ${TEXT} NOT NULL,
  details ${TEXT} NOT NULL,
  digest ${TEXT} NOT NULL,
  state ${TEXT} NOT NULL,
  decided_by ${TEXT},
  reason ${TEXT},
  use_within ${INT} NOT NULL,
  created_at ${INT} NOT NULL,
  expires_at ${INT} NOT NULL
) ${STRICT};
CREATE UNIQUE INDEX grants_of_turn ON grants (turn) WHERE type = 'turn';
CREATE INDEX grants_live ON grants (expires_at) WHERE state IN ('open', 'approved');

CREATE TABLE observations (agent ${TEXT} PRIMARY KEY, report ${TEXT} NOT NULL, at ${INT} NOT NULL) ${STRICT};
CREATE TABLE exo_conversations (name ${TEXT} PRIMARY KEY, turn ${TEXT} NOT NULL, epoch ${INT} NOT NULL) ${STRICT};

CREATE TABLE credentials (
  id ${TEXT} PRIMARY KEY,
  kind ${TEXT} NOT NULL,
  hash ${TEXT} NOT NULL UNIQUE,
  holder ${TEXT} NOT NULL,
  name ${TEXT},
  created_at ${INT} NOT NULL,
  expires_at ${INT},
  used_at ${INT},
  revoked_at ${INT}
) ${STRICT};
CREATE TABLE served_urls (name ${TEXT} PRIMARY KEY, url ${TEXT} NOT NULL) ${STRICT};

CREATE INDEX turns_by_status ON turns (status, seq);
CREATE INDEX turns_by_agent ON turns (agent, seq);
CREATE INDEX turns_by_trigger ON turns (trigger, seq);
CREATE INDEX turns_by_agent_status ON turns (agent, status, seq);
CREATE INDEX turns_by_trigger_status ON turns (trigger, status, seq);
CREATE TABLE turn_scopes (pair ${TEXT} NOT NULL, seq ${INT} NOT NULL, PRIMARY KEY (pair, seq)) ${CLUSTERED};
CREATE TABLE daily_turns (
  trigger ${TEXT} NOT NULL, day ${TEXT} NOT NULL, status ${TEXT} NOT NULL,
  turns ${INT} NOT NULL, refusals ${INT} NOT NULL, tokens ${INT} NOT NULL, spend ${REAL} NOT NULL, run_ms ${INT} NOT NULL,
  PRIMARY KEY (trigger, day, status)
) ${CLUSTERED};

CREATE INDEX deliveries_by_trigger ON deliveries (trigger, last_at, seq);

CREATE TABLE findings (
  id ${TEXT} PRIMARY KEY,
  fold ${TEXT} NOT NULL,
  status ${TEXT} NOT NULL,
  last_at ${INT} NOT NULL,
  owners ${TEXT} NOT NULL,
  body ${TEXT} NOT NULL
) ${STRICT};
CREATE INDEX findings_fold ON findings (fold, status);
CREATE INDEX findings_recent ON findings (status, last_at);
CREATE TABLE finding_turns (finding ${TEXT} NOT NULL, turn ${TEXT} NOT NULL, PRIMARY KEY (finding, turn)) ${STRICT};
CREATE TABLE share_writers (
  path ${TEXT} NOT NULL, party ${TEXT} NOT NULL, turn ${TEXT} NOT NULL, turns ${INT} NOT NULL, PRIMARY KEY (path, party)
) ${STRICT};

CREATE INDEX finding_turns_by_turn ON finding_turns (turn);
CREATE INDEX room_posts_recent ON room_posts (at);

CREATE TABLE failures (id ${COUNTER}, turn ${TEXT} NOT NULL UNIQUE, trigger ${TEXT} NOT NULL, agent ${TEXT} NOT NULL) ${STRICT};
CREATE INDEX failures_folded ON failures (trigger, agent, id);

CREATE TABLE pauses (party ${TEXT} PRIMARY KEY, owner ${TEXT}, paused_by ${TEXT} NOT NULL, finding ${TEXT}, at ${INT} NOT NULL) ${STRICT};

CREATE TABLE home (id ${COUNTER}, machine ${TEXT} NOT NULL, name ${TEXT} NOT NULL) ${STRICT};

CREATE TABLE notice_folds (
  audience ${TEXT} NOT NULL, kind ${TEXT} NOT NULL, agent ${TEXT} NOT NULL,
  until ${INT} NOT NULL, sent ${INT} NOT NULL, held ${INT} NOT NULL,
  latest ${TEXT},
  PRIMARY KEY (audience, kind, agent)
) ${STRICT};

ALTER TABLE turns ADD COLUMN removed ${INT} NOT NULL DEFAULT 0;
CREATE INDEX turns_kept ON turns (removed, ended_at) WHERE ended_at IS NOT NULL;
CREATE INDEX entries_removable ON entries (at) WHERE chain = 'host' AND body IS NOT NULL AND kind NOT IN ('checkpoint', 'removed');
CREATE INDEX deliveries_to_erase ON deliveries (turn) WHERE turn IS NOT NULL;
CREATE INDEX grants_to_erase ON grants (turn);
CREATE INDEX share_writers_to_erase ON share_writers (turn);
CREATE INDEX remote_writes_to_erase ON remote_writes (turn);
CREATE INDEX sends_to_erase ON sends (turn);
CREATE INDEX room_posts_to_erase ON room_posts (sender);`;
