// A chain is one outside event, and every turn that agents start on its account.
import type { Scope } from "../../core/types/scope.ts";
import type { Turn } from "../../core/types/turn.ts";
import { cut } from "../../lib/text.ts";

/** Of a message, a post, a reply or a result. */
export const MAX_TEXT = 16_000;

export type Sender = { trigger: string; agent: string; turn: string };

/** A turn's place in its chain, kept as `origin.peer`. Only the host writes it. */
export type Link = {
  /** The first turn. */
  chain: string;
  /** The first turn's scope. */
  scope: Scope;
  /** The person who began the chain, if one did. */
  by: string | null;
  hop: number;
  /** The people behind the tasks that led here. */
  assigners: string[];
  /** The id of what started this turn. */
  id?: string;
  kind?: "message" | "task" | "file" | "room" | "reply" | "result";
  from?: Sender;
  /** The turn that waits for this one's reply. */
  asker?: Asker;
  /** The card that this turn works on. */
  task?: string;
  /** The delivery that this turn sees. */
  file?: string;
};

/** `plain` says that its agent takes the text as it is, for a prompt. `message` is what it sent, if no card. */
export type Asker = { turn: string; plain: boolean; message?: string };

export function linkOf({ id, origin, scope }: Pick<Turn, "id" | "origin" | "scope">): Link {
  if (origin.peer !== undefined) return origin.peer as Link;
  // A person who retries a delivery did not begin its chain.
  const isOutside = "delivery_id" in origin;
  return {
    chain: id,
    scope,
    by: !isOutside && typeof origin.by === "string" ? origin.by : null,
    hop: 0,
    assigners: [],
  };
}

export function senderOf({ trigger, agent, id }: Pick<Turn, "trigger" | "agent" | "id">): Sender {
  return { trigger, agent, turn: id };
}

/** No decoy passes by a logged surface, so one that another party holds has come some other way. */
export function withoutDecoys(text: string): string {
  return text.replace(/bulkhead_decoy_t_\w+/g, (decoy) => "*".repeat(decoy.length));
}

export function asPassed(text: string): string {
  return cut(withoutDecoys(text).replaceAll("\0", ""), MAX_TEXT);
}
