import type { Trigger } from "../../config/config.ts";
import type { JsonObject } from "../../lib/json.ts";
import { fail, ok, type Result } from "../../lib/result.ts";
import { firstMismatch } from "../../policy/when.ts";
import type { Redactor } from "../../secrets/redactor.ts";
import type { NewTurn } from "../../store/ops/lifecycle.ts";
import { planTurn } from "../../turns/admission.ts";
import type { Turn } from "../../turns/turn.ts";
import { partyOf } from "../../watch/party.ts";
import { type Link, linkOf, senderOf } from "./chain.ts";

export interface PeerEvent {
  link: Required<Pick<Link, "id" | "kind">> & Partial<Pick<Link, "asker" | "task" | "file" | "assigners">>;
  text: string;
  /** More of the payload: the card, the file or the room. */
  more?: JsonObject;
}

/** A program with no `prompt` reads what was sent as it was written. */
export function takesPlainText({ agent, prompt }: Trigger): boolean {
  return prompt === undefined && agent.runtime === "command";
}

/** The turn that a send starts. Of its payload, the sender wrote only the text, a title and a file's name. */
export function planPeerTurn(
  receiver: Trigger,
  sender: Turn,
  { link, text, more }: PeerEvent,
  redactor: Redactor,
): Result<NewTurn> {
  const { chain, scope, by, realm, hop, assigners } = linkOf(sender);
  if (realm !== "" && receiver.agent.runtime === "exo")
    return fail(
      "This chain began in a chat, and an Exo agent has one conversation, in which chats would cross.",
    );
  const from = senderOf(sender);
  const payload = { kind: link.kind, id: link.id, from, origin: scope, ...more, text };
  const mismatch = firstMismatch(receiver.when, payload);
  if (mismatch !== undefined) return fail(mismatch);

  const peer: Link = { chain, scope, by, realm, hop: hop + 1, assigners, from, ...link };
  const origin = { source: "peer", party: sender.origin.party ?? partyOf(sender), peer };
  const prompt = takesPlainText(receiver) ? text : undefined;
  const planned = planTurn(receiver, { origin, payload, prompt }, redactor);
  if (!planned.ok || planned.value.conversation === null || realm === "") return planned;
  // Else one transcript would serve every chat. No scope value can hold a tab, so none can pose as a realm.
  return ok({ ...planned.value, conversation: `${planned.value.conversation}\t${realm}` });
}
