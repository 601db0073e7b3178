import type { Admission, DeliveryNote } from "../../../contracts/source.ts";
import { HOST_CHAIN } from "../../../core/door/chain.ts";
import type { Lease } from "../../../core/types/turn.ts";
import { admitEvent, noteDelivery } from "../../../engine/admission/sql.ts";
import { marked, markTurn } from "../../../engine/marked-store.ts";
import { postLetter } from "../../../engine/outbox/sql.ts";
import { note } from "../../../engine/record/sql.ts";
import { leasedRow, toTurn, turnRow } from "../../../engine/turns/rows.ts";
import { type Db, operations, reading, writing } from "../../../store/db.ts";
import { resetsOf } from "./ending-sql.ts";
import { type Chat, closeLetter, conversationOfChat } from "./source/letters.ts";

export interface ChatAdmission extends Admission, Chat {
  omniTurn: string | null;
  backlog: number;
  /** Whether the message comes again if the trigger's queue is full. */
  isKept: boolean;
}

type TriggerChat = Chat & { trigger: string };
export type OpenOmniTurn = Chat & { turnId: string };
const OF_CHAT = "trigger = ? AND instance = ? AND chat = ?";

async function admitMessage(db: Db, admission: ChatAdmission): Promise<DeliveryNote> {
  const { turn, instance, chat, omniTurn, backlog, deliveryId, keys } = admission;
  const { trigger, conversation } = turn;
  const sql = `SELECT COUNT(*) AS total FROM chat_turns WHERE ${OF_CHAT}`;
  const open = (await db.get<{ total: number }>(sql, trigger, instance, chat))?.total ?? 0;
  const seen = "SELECT 1 FROM seen_keys WHERE trigger = ? AND key = ?";
  // One chat must not use up the queue that all chats share.
  if (open >= backlog && !(await db.get(seen, trigger, keys[0] ?? null))) {
    const reason = `The chat ${chat} has ${backlog} open turns. If that is no flood, raise omni.backlog.`;
    const refused = { trigger, status: "refused", code: "chat_full", reason, deliveryId } as const;
    await noteDelivery(db, { ...refused, fold: `chat_full:${conversation}`, verified: true });
    return refused;
  }

  const origin = { ...turn.origin, resets: await resetsOf(db, trigger, conversation) };
  const admitted = await admitEvent(db, { ...admission, turn: { ...turn, origin } });
  if (admitted.status === "full") {
    const reason = "Too many turns of this trigger are waiting.";
    return { trigger, status: "refused", code: "queue_full", reason, deliveryId };
  }
  if (admitted.status === "accepted")
    await db.run(
      "INSERT INTO chat_turns VALUES (?, ?, ?, ?, ?, 0)",
      admitted.turn,
      trigger,
      instance,
      chat,
      omniTurn,
    );
  return { trigger, deliveryId, ...admitted };
}

export const chatOps = operations("chat", {
  /** Omni opens a turn for every dispatch. One that no turn of ours will close is closed now. */
  admitChatMessage: marked(
    writing(async (db, admission: ChatAdmission): Promise<DeliveryNote> => {
      const { omniTurn, isKept } = admission;
      const delivery = await admitMessage(db, admission);
      if (omniTurn === null || (isKept && delivery.code === "queue_full")) return delivery;
      const owner = delivery.turn === undefined ? undefined : toTurn(await turnRow(db, delivery.turn));
      if (owner?.origin.omni_turn !== omniTurn)
        await postLetter(db, closeLetter(delivery.trigger, omniTurn, "skip"));
      return delivery;
    }),
    {
      mark(marks, args) {
        // A chat's address is the source's own word, and the store finds its turns and transcripts by it.
        const { instance, chat } = args;
        const turn = markTurn(marks, args.turn);
        return {
          ...args,
          turn: { ...turn, conversation: args.turn.conversation, scope: { ...turn.scope, instance, chat } },
        };
      },
    },
  ),

  /** Forgets every transcript of the chat. */
  resetChat: writing(async (db, { trigger, instance, chat }: TriggerChat) => {
    const conversation = conversationOfChat({ instance, chat });
    await db.run(
      `INSERT INTO chat_resets VALUES (?, ?, 1)
       ON CONFLICT (trigger, conversation) DO UPDATE SET total = chat_resets.total + 1`,
      ...[trigger, conversation],
    );
    const prefix = `${conversation} `;
    for (const table of ["transcripts", "transcript_files"]) {
      const sql = `DELETE FROM ${table} WHERE trigger = ? AND substr(conversation, 1, ?) = ?`;
      await db.run(sql, trigger, prefix.length, prefix);
    }
    const summary = `${trigger}: Omni reset the chat ${chat}`;
    await note(db, HOST_CHAIN, { kind: "reset", summary, data: { trigger, instance, chat } });
  }),

  /** A retried turn has no row until now. */
  markAnswered: writing(async (db, { lease, instance, chat }: Chat & { lease: Lease }) => {
    const { id, trigger } = await leasedRow(db, lease);
    const sql =
      "INSERT INTO chat_turns VALUES (?, ?, ?, ?, NULL, 1) ON CONFLICT (turn) DO UPDATE SET answered = 1";
    await db.run(sql, id, trigger, instance, chat);
  }),

  /** Notes what became of an open Omni turn, and returns our turn for it, if there is one. */
  noteOmniTurn: writing(
    async (db, event: TriggerChat & OpenOmniTurn & { isClosed: boolean; summary?: string }) => {
      const { trigger, instance, chat, turnId, summary } = event;
      const sql = `SELECT turn FROM chat_turns WHERE ${OF_CHAT} AND omni_turn = ?`;
      const row = await db.get<{ turn: string }>(sql, trigger, instance, chat, turnId);
      if (!row) return undefined;
      if (event.isClosed) await db.run("UPDATE chat_turns SET omni_turn = NULL WHERE turn = ?", row.turn);
      if (summary !== undefined)
        await note(db, row.turn, { kind: "note", summary, data: { omni_turn: turnId } });
      return row.turn;
    },
  ),

  /** Those of queued turns too: Omni's idle clock runs from the dispatch. */
  openOmniTurns: reading((db, trigger: string) =>
    db.all<OpenOmniTurn>(
      'SELECT omni_turn AS "turnId", instance, chat FROM chat_turns WHERE trigger = ? AND omni_turn IS NOT NULL',
      trigger,
    ),
  ),
});
