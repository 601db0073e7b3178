import { z } from "zod";
import { OmniApiError, unlessStatus, type OmniApi } from "./api.ts";
import { dataOf } from "./records.ts";

export interface TurnClose {
  turnId: string;
  action: "message" | "react" | "skip";
  reason?: string;
  signal?: AbortSignal;
}

export type ClosedTurn =
  | { alreadyClosed: true }
  | { alreadyClosed: false; turnId: string; duration?: number; closedAt?: string | null };

const storedContext = z.object({ instanceId: z.string().nullish(), chatId: z.string().nullish() });
const closed = z.object({
  turnId: z.string(),
  duration: z.number().optional(),
  closedAt: z.string().nullish(),
});
const closeAnswer = dataOf(z.union([z.object({ alreadyClosed: z.literal(true) }), closed]));

/**
 * Whether Omni keeps an active chat for this key; undefined if Omni will not say. It stores
 * one on an agent's key at every turn, so this also tells an agent's key from one of our own.
 */
export async function hasActiveChat(api: OmniApi, signal?: AbortSignal): Promise<boolean | undefined> {
  const context = await api
    .request({ path: ["context"], signal }, dataOf(storedContext.nullable()))
    .catch((error: unknown) => unlessStatus(404)(error) ?? null)
    .catch(unlessStatus(403, 500));
  return context === undefined ? undefined : Boolean(context?.chatId);
}

/**
 * Closes this turn and no other. `POST /turns/close` prefers any open turn of the calling key to
 * the one it is given, and falls back on the key's active chat, so it is used only with a key
 * known to have none. The admin route is always exact, but records "skip" and emits no event.
 */
export async function closeOmniTurn(api: OmniApi, close: TurnClose): Promise<ClosedTurn> {
  const { turnId, action, reason, signal } = close;
  const answer =
    (await hasActiveChat(api, signal)) === false
      ? await api.request({ path: ["turns", "close"], body: { turnId, action, reason }, signal }, closeAnswer)
      : await api
          .request({ path: ["turns", turnId, "close"], body: { reason }, signal }, closeAnswer)
          .catch(unlessStatus(404));
  if (answer === undefined || "alreadyClosed" in answer) return { alreadyClosed: true };
  if (answer.turnId !== turnId) {
    throw new OmniApiError("WRONG_TURN", "Omni closed another turn. Give Bulkhead a key that no agent uses.");
  }
  return { alreadyClosed: false, ...answer };
}
