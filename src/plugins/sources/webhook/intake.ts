import type { DeliveryNote } from "../../../contracts/source.ts";
import { firstMismatch } from "../../../core/policy/when.ts";
import type { HostServices } from "../../../core/run/context.ts";
import type { Trigger } from "../../../core/types/trigger.ts";
import { planTurn } from "../../../engine/admission/plan.ts";
import { deliveryOps } from "../../../engine/admission/sql.ts";
import { sha256 } from "../../../lib/ids.ts";
import type { Json } from "../../../lib/json.ts";
import { Tally } from "./tally.ts";
import { verifyDelivery, type VerifyInput } from "./verify.ts";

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

/** From a request's bytes to its answer: verify, filter, pin, store. */
export class Intake {
  readonly #tally: Tally;

  constructor(private readonly host: HostServices) {
    this.#tally = new Tally((notes) => this.#note(notes));
  }

  /** Refuses a request that proved nothing about its sender. */
  turnAway(trigger: string, status: number, code: string, message: string): Answer {
    const reason = this.host.vault.redactor.text(message);
    this.#tally.count({ trigger, status: "refused", code, reason });
    // It quotes only what was sent. Redacted, it would confirm anyone's guess at a secret.
    return errorAnswer(status, code, message);
  }

  /** Resolves only when what it answers is on disk. */
  async receive(
    trigger: Trigger,
    webhook: NonNullable<Trigger["webhook"]>,
    headers: VerifyInput["headers"],
    body: Buffer,
  ): Promise<Answer> {
    const { vault, store, config, events } = this.host;
    const secrets = webhook.secrets.map((id) => vault.get(id));
    const verified = verifyDelivery({ ...webhook, secrets, nowMs: Date.now(), headers, body });
    if (verified.kind === "refused")
      return this.turnAway(trigger.name, verified.status, verified.code, verified.message);
    if (verified.kind !== "event") {
      const reason = verified.kind === "ping" ? verified.reason : "It is the sender's handshake.";
      this.#tally.count({ trigger: trigger.name, status: "ignored", code: verified.kind, reason });
      return verified.kind === "ping"
        ? IGNORED
        : { status: 200, body: verified.body, headers: verified.headers };
    }

    const { payload, keys } = verified;
    const deliveryId = vault.redactor.value(verified.deliveryId);
    const note = (status: DeliveryNote["status"], code: string, reason: string): Promise<void> => {
      const fold = `${code}:${sha256(JSON.stringify(payload))}`;
      return this.#note([
        {
          trigger: trigger.name,
          status,
          code,
          reason: vault.redactor.text(reason, { clipped: true }),
          deliveryId,
          fold,
          verified: true,
        },
      ]);
    };
    const mismatch = firstMismatch(trigger.when, payload);
    if (mismatch !== undefined) return note("ignored", "when", mismatch).then(() => IGNORED);
    const turn = planTurn(
      trigger,
      { origin: { source: "webhook", delivery_id: deliveryId }, payload },
      vault.redactor,
    );
    if (!turn.ok)
      return note("refused", "scope_invalid", turn.reason).then(() =>
        errorAnswer(422, "scope_invalid", turn.reason),
      );

    const admitting = store.run(deliveryOps.admit, {
      turn: turn.value,
      deliveryId,
      keys,
      maxOpen: config.queue,
    });
    // Asked at once, the claim can share the admission's commit.
    this.host.wake();
    const admitted = await admitting;
    if (admitted.status === "full")
      return errorAnswer(
        429,
        "queue_full",
        "Too many turns of this trigger are waiting. Send it again later.",
      );
    events.emit("delivery", { trigger: trigger.name, deliveryId, ...admitted });
    return { status: 200, body: admitted };
  }

  close(): Promise<void> {
    return this.#tally.close();
  }

  async #note(notes: DeliveryNote[]): Promise<void> {
    await this.host.store.run(deliveryOps.noteDeliveries, notes);
    for (const note of notes) this.host.events.emit("delivery", note);
  }
}
