// A feature that keeps anything of an event must take it out in these. Each runs in the removal's transaction.
import type { Turn } from "../../core/types/turn.ts";
import type { Db } from "../../store/db.ts";

export interface Conversation {
  trigger: string;
  /** Null for a turn that belongs to none. */
  conversation: string | null;
}

declare module "../../store/facet.ts" {
  interface Hooks {
    /** Also when all of the turn's content goes. */
    payloadErased?(db: Db, turn: Turn): Promise<void>;
    /** `turn` still has its content. */
    turnErased?(db: Db, turn: Turn): Promise<void>;
    findingErased?(db: Db, id: string): Promise<void>;
    conversationForgotten?(db: Db, conversation: Conversation): Promise<void>;
    /** Summaries by which the host's chain speaks of this turn's conversation, and names no turn. Each is the whole summary, or its start. */
    mentionsOf?(turn: Turn): { summary: string; isWhole: boolean }[];
    /** After each batch of `retention.record`. */
    recordPruned?(db: Db): Promise<void>;
  }
}
