import type { Turn } from "../../../core/types/turn.ts";
import { turnOfKey, useUpKey } from "../../../engine/admission/keys-sql.ts";
import { marked } from "../../../engine/marked-store.ts";
import { type Db, operations, reading, writing } from "../../../store/db.ts";
import { deleteRows, findRow, isoTime, putRow } from "../../../store/rows.ts";
import { type Reset, resetChat } from "../resets-sql.ts";

export const POLLER_LEASE_MS = 15_000;
/** The word for who resets a chat, on the record. */
export const RESET_BY = "A message";

declare module "../../../store/db.ts" {
  interface Tables {
    /** Which host polls for a bot. The bot is a digest. */
    chat_pollers: { bot: string; owner: string; renewed_at: number };
  }
}

/** A turn's event, and its reply if that was for the chat. */
type Exchange = { id: string; payload: string; reply: string | null; at: string; endedAt: string | null };

/** A time far ahead means that the clock has stepped back. */
async function pollerOf(db: Db, bot: string): Promise<string | undefined> {
  const row = await findRow(db, "chat_pollers", { bot });
  return row && Math.abs(db.now - row.renewed_at) < POLLER_LEASE_MS ? row.owner : undefined;
}

async function exchangesOf(
  db: Db,
  args: Pick<Turn, "trigger" | "conversation"> & { chat: string; limit: number },
): Promise<Exchange[]> {
  const rows = await db
    .selectFrom("turn_scopes")
    .innerJoin("turns", "turns.seq", "turn_scopes.seq")
    .innerJoin("turn_inputs", "turn_inputs.turn", "turns.id")
    .select(["id", "payload", "reply", "reply_status", "created_at", "ended_at"])
    .where("pair", "=", `chat=${args.chat}`)
    .where("trigger", "=", args.trigger)
    .where("conversation", "=", args.conversation)
    .orderBy("turn_scopes.seq", "desc")
    .limit(args.limit)
    .execute();
  return rows.reverse().map((row) => ({
    id: row.id,
    payload: row.payload,
    reply: row.reply_status === "sent" || row.reply_status === "pending" ? row.reply : null,
    at: isoTime(row.created_at),
    endedAt: isoTime(row.ended_at),
  }));
}

export const directOps = operations("chat", {
  /** False for a repeat, which must not undo what was said since. */
  resetOnce: writing(async (db, reset: Reset & { sentAt: string }) => {
    if ((await turnOfKey(db, reset.trigger, reset.sentAt)) !== undefined) return false;
    await useUpKey(db, reset.trigger, reset.sentAt);
    await resetChat(db, reset);
    return true;
  }),

  /** A conversation's latest, oldest first. */
  exchanges: marked(reading(exchangesOf), {
    open: (marks, all) =>
      all.map((one) => ({ ...one, payload: marks.openJson(one.payload), reply: marks.open(one.reply) })),
  }),

  pollerOf: reading(pollerOf),

  /** Takes or renews the lease, unless another has taken it since `from` was read. */
  holdPolling: writing(async (db, { bot, owner, from }: { bot: string; owner: string; from?: string }) => {
    const current = await pollerOf(db, bot);
    if (current !== undefined && current !== from) return false;
    await putRow(db, "chat_pollers", ["bot"], { bot, owner, renewed_at: db.now });
    return true;
  }),

  leavePolling: writing(
    async (db, lease: { bot: string; owner: string }) => void (await deleteRows(db, "chat_pollers", lease)),
  ),
});
