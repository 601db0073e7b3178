import type { Caps } from "../../../core/types/trigger.ts";
import { type Db, operations, writing } from "../../../store/db.ts";
import { type Fit, fitCall, type PlannedCall, type Spend } from "./caps.ts";

async function add(db: Db, trigger: string, day: string, change: Spend): Promise<void> {
  await db.run(
    `INSERT INTO daily_spend VALUES (?, ?, ?, ?, ?) ON CONFLICT (trigger, day) DO UPDATE
     SET model_calls = daily_spend.model_calls + excluded.model_calls, tokens = daily_spend.tokens + excluded.tokens,
         spend = daily_spend.spend + excluded.spend`,
    ...[trigger, day, change.model_calls, change.tokens, change.spend],
  );
}

export const spendOps = operations("spend", {
  /** Sets aside the most that a call can use, so that turns side by side cannot pass a cap together. */
  reserveSpend: writing(
    async (
      db,
      { trigger, caps, call }: { trigger: string; caps: Caps; call: PlannedCall },
    ): Promise<Fit & { day: string }> => {
      const day = new Date(db.now).toISOString().slice(0, 10);
      const used = await db.get<Spend>(
        "SELECT model_calls, tokens, spend FROM daily_spend WHERE trigger = ? AND day = ?",
        trigger,
        day,
      );
      const fit = fitCall(caps, used ?? { model_calls: 0, tokens: 0, spend: 0 }, call);
      if (fit.fits) await add(db, trigger, day, fit.reserved);
      return { ...fit, day };
    },
  ),

  /** Corrects a reservation by the difference to what the call really used. */
  settleSpend: writing((db, { trigger, day, change }: { trigger: string; day: string; change: Spend }) =>
    add(db, trigger, day, change),
  ),
});
