import type { DeliveryNote } from "../../../../contracts/source.ts";
import type { HostServices } from "../../../../core/run/context.ts";
import { planTurn } from "../../../../engine/admission/plan.ts";
import { deliveryOps } from "../../../../engine/admission/sql.ts";
import { outboxOps } from "../../../../engine/outbox/sql.ts";
import { turnOps } from "../../../../engine/turns/sql.ts";
import { codeOf } from "../../../../lib/errors.ts";
import { sha256 } from "../../../../lib/ids.ts";
import { wakeHosts } from "../../../../store/wake.ts";
import type { ChatTrigger } from "../config.ts";
import { chatOps } from "../sql.ts";
import { type Chat, closeLetter, conversationOfChat } from "./letters.ts";
import {
  type ChatMessage,
  readMessage,
  readReset,
  readSubject,
  readTurnEvent,
  type Subject,
} from "./protocol.ts";
import { asSeenBy, whyIgnored } from "./senders.ts";

/** `later` asks JetStream to bring the message again. */
export type Taken = "done" | "later";

const TURN_NOTES: Partial<Record<Subject["topic"], string>> = {
  "turn.nudge": "Omni nudged the turn: it has heard no heartbeat.",
  "turn.stalled": "Omni counts the turn as stalled: it has heard no heartbeat.",
  "turn.timeout": "Omni timed the turn out.",
};

/** From a NATS message to the store. Each call reaches the store before it first waits, so their order holds. */
export class ChatIntake {
  constructor(
    private readonly host: HostServices,
    private readonly trigger: ChatTrigger,
  ) {}

  /** Rejects only when the store does. */
  async receive(subject: string, bytes: Uint8Array): Promise<Taken> {
    const from = readSubject(subject);
    // A stream holds every instance's messages.
    if (!from || !this.trigger.omni.instances.includes(from.instance)) return "done";
    const { topic, instance, chat } = from;
    const drop = (reason: string): Promise<Taken> =>
      this.#note("refused", "unreadable", `A ${topic} was dropped. ${reason}`, sha256(subject, bytes));

    if (topic === "message") {
      const message = readMessage(from, bytes);
      if (!message.ok) return drop(message.reason);
      // Omni's turn belongs to whoever really answers: a dry run neither keeps it alive nor closes it.
      return this.#admit(from, this.trigger.dryRun ? { ...message.value, omniTurn: null } : message.value);
    }
    if (topic === "session.reset") {
      const reset = readReset(from, bytes);
      if (!reset.ok) return drop(reset.reason);
      await this.host.store.run(chatOps.resetChat, { trigger: this.trigger.name, instance, chat });
    } else {
      const event = readTurnEvent(from, bytes);
      if (!event.ok) return drop(event.reason);
      await this.#follow(from, event.value.turnId);
    }
    return "done";
  }

  async #admit({ instance, chat }: Subject, message: ChatMessage): Promise<Taken> {
    const { host, trigger } = this;
    const { store, config, vault } = host;
    const { payload, content, omniTurn, files, keys } = asSeenBy(trigger.when, chat, message);
    const mismatch = whyIgnored(trigger.when, payload);
    if (mismatch !== undefined)
      return this.#turnDown({ instance, chat }, message, "ignored", "when", mismatch);

    const deliveryId = vault.redactor.value(message.messageId);
    const apologises = trigger.omni.apology !== "";
    const origin = { source: "omni", delivery_id: deliveryId, omni_turn: omniTurn, files, apologises };
    // Only a `command` agent has no prompt here. It reads the message as it was written.
    const prompt = trigger.prompt === undefined ? content.replaceAll("\0", "") : undefined;
    const planned = planTurn(trigger, { origin, payload, prompt, scope: { instance, chat } }, vault.redactor);
    if (!planned.ok)
      return this.#turnDown({ instance, chat }, message, "refused", "scope_invalid", planned.reason);

    const isKept = trigger.omni.jetstream !== undefined;
    const admitting = store.run(chatOps.admitChatMessage, {
      turn: { ...planned.value, conversation: conversationOfChat({ instance, chat }) },
      ...{ instance, chat, omniTurn, deliveryId, keys, isKept },
      maxOpen: config.queue,
      backlog: trigger.omni.backlog,
    });
    host.wake();
    const delivery = await admitting;
    host.events.emit("delivery", delivery);
    return isKept && delivery.code === "queue_full" ? "later" : "done";
  }

  async #turnDown(
    { instance, chat }: Chat,
    message: ChatMessage,
    status: DeliveryNote["status"],
    code: string,
    reason: string,
  ): Promise<Taken> {
    const { store, config } = this.host;
    const { payload, omniTurn, messageId } = message;
    await this.#note(status, code, reason, sha256(JSON.stringify(payload)), messageId);
    const isForAnother = [...config.triggers.values()].some(
      ({ name, omni, when, dryRun }) =>
        name !== this.trigger.name &&
        !dryRun &&
        omni?.instances.includes(instance) &&
        !whyIgnored(when, asSeenBy(when, chat, message).payload),
    );
    if (omniTurn !== null && !isForAnother)
      await store.run(outboxOps.postLetter, closeLetter(this.trigger.name, omniTurn, "skip"));
    return "done";
  }

  async #follow({ topic, instance, chat }: Subject, turnId: string): Promise<void> {
    const { store, config, events } = this.host;
    const isClosed = topic === "turn.done" || topic === "turn.timeout";
    const event = {
      trigger: this.trigger.name,
      instance,
      chat,
      turnId,
      isClosed,
      summary: TURN_NOTES[topic],
    };
    const id = await store.run(chatOps.noteOmniTurn, event);
    if (id === undefined || topic !== "turn.timeout") return;
    try {
      const turn = await store.run(turnOps.cancel, { id, by: "Omni's timeout" });
      if (turn.status === "cancelled") events.emit("ended", turn);
      wakeHosts(config.data);
    } catch (error) {
      if (codeOf(error) !== "turn_ended") throw error;
    }
  }

  async #note(
    status: DeliveryNote["status"],
    code: string,
    reason: string,
    digest: string,
    deliveryId: string | null = null,
  ): Promise<Taken> {
    const { store, vault, events } = this.host;
    const fold = `${code}:${digest}`;
    const note = { trigger: this.trigger.name, status, code, fold, verified: true };
    const delivery = { ...note, ...vault.redactor.value({ reason, deliveryId }, { clipped: true }) };
    await store.run(deliveryOps.noteDeliveries, [delivery]);
    events.emit("delivery", delivery);
    return "done";
  }
}
