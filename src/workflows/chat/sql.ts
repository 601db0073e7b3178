import type { Chat } from "../../contracts/chat.ts";
import type { Admission, Admitted } from "../../contracts/source.ts";
import type { Marks } from "../../core/secrets/marks.ts";
import type { Lease } from "../../core/types/turn.ts";
import { turnOfKey } from "../../engine/admission/keys-sql.ts";
import { admitEvent, noteDelivery } from "../../engine/admission/sql.ts";
import { marked, markTurn } from "../../engine/marked-store.ts";
import { postOutgoing } from "../../engine/outbox/sql.ts";
import { leasedRow } from "../../engine/turns/rows.ts";
import { type Db, operations, writing } from "../../store/db.ts";
import { prepared, type Slots } from "../../store/prepared.ts";
import { clearingsOf } from "./clearings-sql.ts";
import { conversationOfChat, type Desk, laneOf } from "./outgoing.ts";
import { resetChat, resetsOf } from "./resets-sql.ts";

export interface ChatAdmission extends Admission, Chat {
  backlog: number;
}

export type TriggerChat = Pick<Chat, "instance" | "chat"> & { trigger: string };
type ChatTurn = TriggerChat & {
  turn: string;
  /** A bridge's own turn, while it is open. */
  omni_turn: string | null;
  answered: number;
};

declare module "../../store/db.ts" {
  interface Tables {
    /** One row for each chat turn that has not ended. */
    chat_turns: ChatTurn;
  }
}

const openInChat = prepared((db, chat: Slots<TriggerChat>) =>
  db
    .selectFrom("chat_turns")
    .select(db.fn.countAll<number>().as("total"))
    .where((eb) => eb.and(chat)),
);

const addChatTurn = prepared((db, row: Slots<ChatTurn>) =>
  db
    .insertInto("chat_turns")
    .values(row)
    .onConflict((known) => known.column("turn").doUpdateSet({ answered: row.answered })),
);

async function isRepeat(db: Db, trigger: string, key: string | undefined): Promise<boolean> {
  return key !== undefined && (await turnOfKey(db, trigger, key)) !== undefined;
}

export const backlogFold = (conversation: string | null): string => `chat_full:${conversation}`;

export async function admitMessage(
  db: Db,
  admission: ChatAdmission,
  bridgeTurn: string | null = null,
): Promise<Admitted> {
  const { turn, instance, chat, backlog, deliveryId, keys } = admission;
  const { trigger, conversation } = turn;
  const open = (await openInChat.get(db, { trigger, instance, chat }))?.total ?? 0;
  // One chat must not use up the queue that all chats share.
  if (open >= backlog && !(await isRepeat(db, trigger, keys[0]))) {
    const reason = `The chat ${chat} has ${backlog} open turns. If that is no flood, raise ${turn.origin.source}.backlog.`;
    const refused = { status: "refused", code: "chat_full", reason } as const;
    await noteDelivery(db, {
      ...refused,
      trigger,
      deliveryId,
      fold: backlogFold(conversation),
      verified: true,
    });
    return refused;
  }

  const origin = { ...turn.origin, resets: await resetsOf(db, trigger, conversation) };
  const audience = {
    ...turn.audience,
    resets: await clearingsOf(db, conversationOfChat(admission)),
  };
  const admitted = await admitEvent(db, { ...admission, turn: { ...turn, origin, audience } });
  if (admitted.status === "accepted")
    await addChatTurn.run(db, {
      turn: admitted.turn,
      trigger,
      instance,
      chat,
      omni_turn: bridgeTurn,
      answered: 0,
    });
  return admitted;
}

/** A chat's address is the source's own word, and the store finds its turns and transcripts by it. */
export function markAdmission<Args extends ChatAdmission>(marks: Marks, args: Args): Args {
  const { instance, chat } = args;
  const turn = markTurn(marks, args.turn);
  return {
    ...args,
    turn: { ...turn, conversation: args.turn.conversation, scope: { ...turn.scope, instance, chat } },
  };
}

export const chatOps = operations("chat", {
  admit: marked(
    writing((db, admission: ChatAdmission) => admitMessage(db, admission)),
    { mark: markAdmission },
  ),

  resetChat: writing(resetChat),

  /** What a running turn says leaves as a reply does: in order, and even after a restart. */
  say: marked(
    writing(async (db, { desk, lease, to, text }: { desk: Desk; lease: Lease; to: Chat; text: string }) => {
      const { id } = await leasedRow(db, lease);
      await postOutgoing(db, { ...laneOf(desk, to), turn: id, summary: "A message", body: { ...to, text } });
    }),
    { mark: (marks, args) => ({ ...args, text: marks.mark(args.text) }) },
  ),

  /** A retried turn has no row until now. */
  markAnswered: writing(async (db, { lease, instance, chat }: Chat & { lease: Lease }) => {
    const { id, trigger } = await leasedRow(db, lease);
    await addChatTurn.run(db, { turn: id, trigger, instance, chat, omni_turn: null, answered: 1 });
  }),
});
