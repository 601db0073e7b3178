import { taskOperations } from "./ops/answers.ts";
import { audienceOperations } from "./ops/audiences.ts";
import { auditOperations } from "./ops/audit.ts";
import { chatOperations } from "./ops/chats.ts";
import { clockOperations } from "./ops/clock.ts";
import { forgetOperations } from "./ops/forget.ts";
import { noticeOperations } from "./ops/notices.ts";
import { outboxOperations } from "./ops/outbox.ts";
import { gateOperations } from "./ops/gate.ts";
import { grantOperations } from "./ops/grants.ts";
import { inboxOperations } from "./ops/inbox.ts";
import { credentialOperations } from "./ops/credentials.ts";
import { deliveryOperations } from "./ops/deliveries.ts";
import { dropOperations } from "./ops/drops.ts";
import { failureOperations } from "./ops/failures.ts";
import { homeOperations } from "./ops/home.ts";
import { markOperations } from "./ops/marks.ts";
import { feedOperations } from "./ops/feed.ts";
import { findingOperations } from "./ops/findings.ts";
import { ownedOperations } from "./ops/owned.ts";
import { pauseOperations } from "./ops/pauses.ts";
import { queueOperations } from "./ops/queue.ts";
import { recordOperations } from "./ops/record.ts";
import { retentionOperations } from "./ops/retention.ts";
import { rehearsalOperations } from "./ops/rehearsal.ts";
import { scopeOperations } from "./ops/scope.ts";
import { sendOperations } from "./ops/sends.ts";
import { spendOperations } from "./ops/spend.ts";
import { timelineOperations } from "./ops/timeline.ts";
import { transcriptOperations } from "./ops/transcripts.ts";
import { payloadOperations } from "./ops/payloads.ts";
import { turnOperations } from "./ops/turns.ts";

/** Everything that the store can do. */
export const OPERATIONS = {
  ...deliveryOperations,
  ...queueOperations,
  ...homeOperations,
  ...turnOperations,
  ...audienceOperations,
  ...payloadOperations,
  ...recordOperations,
  ...auditOperations,
  ...retentionOperations,
  ...forgetOperations,
  ...noticeOperations,
  ...transcriptOperations,
  ...sendOperations,
  ...taskOperations,
  ...dropOperations,
  ...spendOperations,
  ...outboxOperations,
  ...chatOperations,
  ...clockOperations,
  ...scopeOperations,
  ...rehearsalOperations,
  ...grantOperations,
  ...gateOperations,
  ...inboxOperations,
  ...failureOperations,
  ...markOperations,
  ...credentialOperations,
  ...timelineOperations,
  ...feedOperations,
  ...findingOperations,
  ...pauseOperations,
  ...ownedOperations,
};
