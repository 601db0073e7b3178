import type { SourceIo } from "../../../contracts/source.ts";
import type { Trigger } from "../../../core/types/trigger.ts";
import type { Json } from "../../../lib/json.ts";
import type { Tally } from "./tally.ts";
import { verifyDelivery, type VerifyInput } from "./verify.ts";

export type Hook = Trigger & Required<Pick<Trigger, "webhook">>;

export interface Answer {
  status: number;
  body: Json;
  headers?: Record<string, string>;
}

const IGNORED: Answer = { status: 200, body: { status: "ignored", turn: null } };

export function errorAnswer(status: number, code: string, message: string): Answer {
  const headers =
    status === 429 || status === 503 ? { "retry-after": status === 429 ? "30" : "5" } : undefined;
  return { status, body: { error: { code, message } }, headers };
}

/** Refuses a request that proved nothing about its sender. */
export function turnAway(
  tally: Tally,
  trigger: string,
  status: number,
  code: string,
  reason: string,
): Answer {
  tally.count({ trigger, status: "refused", code, reason });
  // It quotes only what was sent. Redacted, it would confirm anyone's guess at a secret.
  return errorAnswer(status, code, reason);
}

/** From a request's bytes to its answer. Resolves only when what it answers is on disk. */
export async function receive(
  io: Pick<SourceIo, "admit" | "secret">,
  tally: Tally,
  trigger: Hook,
  { headers, body }: Pick<VerifyInput, "headers" | "body">,
): Promise<Answer> {
  const secrets = trigger.webhook.secrets.map((id) => io.secret(id));
  const verified = verifyDelivery({ ...trigger.webhook, secrets, nowMs: Date.now(), headers, body });
  if (verified.kind === "refused")
    return turnAway(tally, trigger.name, verified.status, verified.code, verified.message);
  if (verified.kind !== "event") {
    const reason = verified.kind === "ping" ? verified.reason : "It is the sender's handshake.";
    tally.count({ trigger: trigger.name, status: "ignored", code: verified.kind, reason });
    return verified.kind === "ping"
      ? IGNORED
      : { status: 200, body: verified.body, headers: verified.headers };
  }

  const { payload, deliveryId, keys } = verified;
  const admitted = await io.admit(trigger, { payload, deliveryId, dedupeKeys: keys });
  if (admitted.status === "ignored") return IGNORED;
  if (admitted.status !== "refused") return { status: 200, body: admitted };
  return admitted.code === "queue_full"
    ? errorAnswer(429, admitted.code, "Too many turns of this trigger are waiting. Send it again later.")
    : errorAnswer(422, admitted.code, admitted.reason);
}
