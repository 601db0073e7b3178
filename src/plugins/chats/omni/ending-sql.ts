import { transcriptKey } from "../../../core/run/transcript-key.ts";
import type { Outcome, Turn } from "../../../core/types/turn.ts";
import { postLetter } from "../../../engine/outbox/sql.ts";
import { saveTranscript } from "../../../engine/turns/transcripts-sql.ts";
import type { Db } from "../../../store/db.ts";
import { closeLetter, replyLetter } from "./source/letters.ts";

export async function resetsOf(db: Db, trigger: string, conversation: string | null): Promise<number> {
  const sql = "SELECT total FROM chat_resets WHERE trigger = ? AND conversation = ?";
  return (await db.get<{ total: number }>(sql, trigger, conversation))?.total ?? 0;
}

/** Runs in the transaction that ends any turn, so a chat gets its answer however the turn ended. */
export async function endChatTurn(db: Db, turn: Turn, { status, reply }: Outcome): Promise<void> {
  const { id, trigger, origin, scope } = turn;
  if (origin.source !== "omni") return;
  const state = await db.get<{ answered: number; omni_turn: string | null }>(
    "DELETE FROM chat_turns WHERE turn = ? RETURNING answered, omni_turn",
    id,
  );
  // A turn that did not succeed may have printed an error, which is not for the chat.
  const text = status === "succeeded" ? (reply ?? "") : origin.apologises ? null : "";
  const sends = !state?.answered && text?.trim() !== "";
  const to = { instance: String(scope.instance), chat: String(scope.chat) };
  if (sends) await postLetter(db, replyLetter(trigger, id, to, text));
  if (state?.omni_turn)
    await postLetter(
      db,
      closeLetter(trigger, state.omni_turn, sends || state.answered ? "message" : "skip", id),
    );

  // The chat was reset while this turn was open.
  if (origin.resets !== (await resetsOf(db, trigger, turn.conversation)))
    await saveTranscript(db, { trigger, conversation: transcriptKey(turn) }, null);
}
