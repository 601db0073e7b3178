import type { Operation, Operations } from "../../store/db.ts";
import { deliveryOps } from "../../engine/admission/sql.ts";
import { audienceOps } from "../../engine/audiences/sql.ts";
import { gateOps } from "../../engine/grants/gate-sql.ts";
import { grantOps } from "../../engine/grants/sql.ts";
import { clockOps } from "../../engine/leases/clock-sql.ts";
import { outboxOps } from "../../engine/outbox/sql.ts";
import { homeOps } from "../../engine/queue/home-sql.ts";
import { pauseOps } from "../../engine/queue/pauses-sql.ts";
import { queueOps } from "../../engine/queue/sql.ts";
import { recordOps } from "../../engine/record/sql.ts";
import { rehearsalOps } from "../../engine/turns/dry-run-sql.ts";
import { payloadOps } from "../../engine/turns/payloads-sql.ts";
import { scopeOps } from "../../engine/turns/scope-sql.ts";
import { turnOps } from "../../engine/turns/sql.ts";
import { timelineOps } from "../../engine/turns/timeline-sql.ts";
import { transcriptOps } from "../../engine/turns/transcripts-sql.ts";
import { forgetOps } from "../../oversight/audit/forget-sql.ts";
import { retentionOps } from "../../oversight/audit/retention-sql.ts";
import { auditOps } from "../../oversight/audit/sql.ts";
import { dropOps } from "../../oversight/findings/drops-sql.ts";
import { findingOps } from "../../oversight/findings/sql.ts";
import { failureOps } from "../../oversight/inbox/failures-sql.ts";
import { feedOps } from "../../oversight/inbox/feed-sql.ts";
import { inboxOps } from "../../oversight/inbox/sql.ts";
import { noticeOps } from "../../oversight/notices/sql.ts";
import { ownedOps } from "../../oversight/people/owned-sql.ts";
import { credentialOps } from "../../oversight/people/sql.ts";
import { chatOps } from "../../plugins/chats/omni/sql.ts";
import { spendOps } from "../../plugins/tools/model/sql.ts";
import { taskOps } from "../../plugins/tools/peers/answers-sql.ts";
import { sendOps } from "../../plugins/tools/peers/sends-sql.ts";
import { markOps } from "../../plugins/tools/shares/marks-sql.ts";

const GROUPS: Operations[] = [
  deliveryOps,
  queueOps,
  homeOps,
  turnOps,
  audienceOps,
  payloadOps,
  recordOps,
  auditOps,
  retentionOps,
  forgetOps,
  noticeOps,
  transcriptOps,
  sendOps,
  taskOps,
  dropOps,
  spendOps,
  outboxOps,
  chatOps,
  clockOps,
  scopeOps,
  rehearsalOps,
  grantOps,
  gateOps,
  inboxOps,
  failureOps,
  markOps,
  credentialOps,
  timelineOps,
  feedOps,
  findingOps,
  pauseOps,
  ownedOps,
];

const BY_NAME = new Map(GROUPS.flatMap((group) => Object.values(group)).map((one) => [one.name, one]));

export function operationNamed(name: string): Operation<unknown, unknown> {
  const found = BY_NAME.get(name);
  if (!found) throw new Error(`The store's thread was not given the operation ${name}.`);
  return found;
}
