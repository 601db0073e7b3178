import type { Event, SourceIo } from "../../../../contracts/source.ts";
import { outboxOps } from "../../../../engine/outbox/sql.ts";
import { sha256 } from "../../../../lib/ids.ts";
import type { ChatTrigger } from "../config.ts";
import { chatOps } from "../sql.ts";
import { type Chat, outgoingClose, conversationOfChat } from "./outgoing.ts";
import {
  type ChatMessage,
  readMessage,
  readReset,
  readSubject,
  readTurnEvent,
  type Subject,
} from "./protocol.ts";
import { asSeenBy, isAnonymous, whyIgnored, whyUnknown } from "./senders.ts";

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
    private readonly io: SourceIo,
    private readonly trigger: ChatTrigger,
    /** The host's other chat triggers. */
    private readonly others: readonly ChatTrigger[],
  ) {}

  /** Rejects only when the store does. */
  async receive(subject: string, bytes: Uint8Array): Promise<Taken> {
    const from = readSubject(subject);
    // A stream holds every instance's messages.
    if (!from || !this.trigger.omni.instances.includes(from.instance)) return "done";
    const { topic, instance, chat } = from;
    const drop = async (cause: string): Promise<Taken> => {
      await this.io.note([
        {
          trigger: this.trigger.name,
          status: "refused",
          code: "unreadable",
          reason: `A ${topic} was dropped. ${cause}`,
          fold: `unreadable:${sha256(subject, bytes)}`,
          verified: true,
        },
      ]);
      return "done";
    };

    if (topic === "message") {
      const message = readMessage(from, bytes);
      if (!message.ok) return drop(message.reason);
      // Omni's turn belongs to whoever really answers: a dry run neither keeps it alive nor closes it.
      return this.#admit(from, this.trigger.dryRun ? { ...message.value, omniTurn: null } : message.value);
    }
    if (topic === "session.reset") {
      const reset = readReset(from, bytes);
      if (!reset.ok) return drop(reset.reason);
      await this.io.run(chatOps.resetChat, { trigger: this.trigger.name, instance, chat });
    } else {
      const event = readTurnEvent(from, bytes);
      if (!event.ok) return drop(event.reason);
      await this.#follow(from, event.value.turnId);
    }
    return "done";
  }

  async #admit({ instance, chat }: Subject, message: ChatMessage): Promise<Taken> {
    const { io, trigger } = this;
    const { apology, backlog, jetstream } = trigger.omni;
    const { payload, content, omniTurn, files, keys } = asSeenBy(trigger, chat, message);
    const isKept = jetstream !== undefined;
    const event: Event = {
      payload,
      deliveryId: message.messageId,
      dedupeKeys: keys,
      ignoredBecause: whyUnknown(trigger.when, payload),
      scope: { instance, chat },
      conversation: conversationOfChat({ instance, chat }),
      // Only a `command` agent has no prompt here. It reads the message as it was written.
      prompt: trigger.prompt === undefined ? content.replaceAll("\0", "") : undefined,
      origin: {
        omni_turn: omniTurn,
        files,
        apologises: apology !== "",
        ...(isAnonymous(chat, payload) && { anonymous: true }),
      },
    };
    const admitted = await io.admit(trigger, event, (admission) =>
      io.run(chatOps.admitChatMessage, { ...admission, instance, chat, omniTurn, isKept, backlog }),
    );
    const code = "code" in admitted ? admitted.code : undefined;
    if (code === "when" || code === "scope_invalid") await this.#turnDown({ instance, chat }, message);
    return isKept && code === "queue_full" ? "later" : "done";
  }

  /** Closes Omni's turn, unless another trigger will answer it. */
  async #turnDown({ instance, chat }: Chat, message: ChatMessage): Promise<void> {
    const isForAnother = this.others.some(
      (other) =>
        !other.dryRun &&
        other.omni.instances.includes(instance) &&
        !whyIgnored(other.when, asSeenBy(other, chat, message).payload),
    );
    if (message.omniTurn !== null && !isForAnother)
      await this.io.run(outboxOps.post, outgoingClose(this.trigger.name, message.omniTurn, "skip"));
  }

  async #follow({ topic, instance, chat }: Subject, turnId: string): Promise<void> {
    const id = await this.io.run(chatOps.noteOmniTurn, {
      trigger: this.trigger.name,
      instance,
      chat,
      turnId,
      isClosed: topic === "turn.done" || topic === "turn.timeout",
      summary: TURN_NOTES[topic],
    });
    if (id !== undefined && topic === "turn.timeout") await this.io.cancel(id, "Omni's timeout");
  }
}
