import { withoutTokens } from "../../core/secrets/tokens.ts";
import { postLetter } from "../../engine/outbox/sql.ts";
import type { TurnRow } from "../../engine/turns/rows.ts";
import { newId } from "../../lib/ids.ts";
import { clip } from "../../lib/text.ts";
import { type Db, operations, writing } from "../../store/db.ts";
import { isErased } from "../audit/erase-sql.ts";
import { assignersOf } from "./assigners-sql.ts";
import { MAX_DETAIL } from "./message.ts";
import { ADDRESSED, type Addressed, type Fold, KEEP_MS, type Notice, RAISED } from "./notice.ts";

/** How many repeats go out singly before the rest are folded. */
const BURST = 3;

declare module "../../store/db.ts" {
  interface Tables {
    notice_folds: Fold & {
      until: number;
      sent: number;
      held: number;
      /** The latest notice that is held back. */
      latest: string | null;
    };
  }
}

const OF_FOLD = "audience = ? AND kind = ? AND agent = ?";
type FoldRow = { until: number; sent: number; held: number; latest: string | null };
type Reach = { audience: string; channels: string[] };

export interface Cause extends Pick<Notice, "kind" | "item" | "agents" | "summary" | "only"> {
  /** Their assigners are told too. The last is the one that the notice names. */
  turns: string[];
  /** A grant that is still open by then gets one reminder. */
  remindAfterMs?: number;
}

/** Call it in the transaction that makes something need a person. */
export async function raiseNotice(db: Db, { turns, remindAfterMs, ...cause }: Cause): Promise<void> {
  const rows: (TurnRow | undefined)[] = [];
  for (const id of turns) rows.push(await db.get<TurnRow>("SELECT * FROM turns WHERE id = ?", id));
  // It goes to a third party, so tokens that no config names are taken out too.
  const summary = clip(withoutTokens(clip(cause.summary, 10 * MAX_DETAIL)), MAX_DETAIL);
  const about = { ...cause, turn: turns.at(-1) ?? null, assigners: assignersOf(rows), summary };
  const post = (kind: Notice["kind"], delayMs: number): Promise<void> => {
    const notice: Notice = { ...about, kind, at: db.now + delayMs };
    return postLetter(db, { kind: RAISED, lane: newId("n"), summary: "A notice", body: { notice }, delayMs });
  };
  await post(cause.kind, 0);
  if (remindAfterMs !== undefined) await post("reminder", Math.round(remindAfterMs));
}

/** Nobody is called to a request that has been answered, or has expired. */
async function isMoot(db: Db, { kind, item }: Notice): Promise<boolean> {
  if (kind !== "grant" && kind !== "reminder") return false;
  const sql = `SELECT 1 FROM grants JOIN turns ON turns.id = grants.turn
               WHERE grants.id = ? AND state = 'open' AND expires_at > ? AND ended_at IS NULL`;
  return !(await db.get(sql, item, db.now));
}

async function postTo(db: Db, { audience, channels }: Reach, notice: Notice, count: number): Promise<void> {
  for (const channel of channels) {
    const body: Addressed = { id: newId("n"), audience, channel, notice, count };
    const turn = notice.turn ?? undefined;
    // A dry run's findings and pauses are real.
    await postLetter(db, {
      kind: ADDRESSED,
      lane: channel,
      turn,
      summary: `The notice to ${channel}`,
      body,
      evenInDryRun: true,
    });
  }
}

async function sendOrHold(db: Db, reach: Reach, notice: Notice, foldMs: number): Promise<void> {
  const fold: Fold = { audience: reach.audience, kind: notice.kind, agent: notice.agents[0] ?? "" };
  const key = [fold.audience, fold.kind, fold.agent];
  await db.run(`DELETE FROM notice_folds WHERE ${OF_FOLD} AND held = 0 AND until <= ?`, ...key, db.now);
  const row = await db.get<FoldRow>(`SELECT * FROM notice_folds WHERE ${OF_FOLD}`, ...key);
  if (!row || row.sent < BURST) {
    await db.run(
      `INSERT INTO notice_folds VALUES (?, ?, ?, ?, 1, 0, NULL)
       ON CONFLICT (audience, kind, agent) DO UPDATE SET sent = notice_folds.sent + 1`,
      ...[...key, db.now + foldMs],
    );
    return postTo(db, reach, notice, 1);
  }
  const sql = `UPDATE notice_folds SET held = held + 1, latest = ? WHERE ${OF_FOLD}`;
  await db.run(sql, JSON.stringify(notice), ...key);
  if (row.held > 0) return;
  const delayMs = row.until - db.now;
  await postLetter(db, {
    kind: RAISED,
    lane: newId("n"),
    summary: "A folded notice",
    body: { fold },
    delayMs,
  });
}

export const noticeOps = operations("notice", {
  addressNotice: writing(
    async (db, { notice, to, foldMs }: { notice: Notice; to: Reach[]; foldMs: number }) => {
      // Its turn may have been forgotten since the letter was claimed.
      const isForgotten = await isErased(db, notice.turn);
      const isStale = db.now - notice.at > KEEP_MS;
      if (isForgotten || isStale || (await isMoot(db, notice))) return;
      for (const reach of to) await sendOrHold(db, reach, notice, foldMs);
    },
  ),

  /** Sends what was held back as one notice. Repeats stay folded until a whole period passes with none. */
  releaseFold: writing(async (db, { foldMs, kind, agent, ...reach }: Fold & Reach & { foldMs: number }) => {
    const key = [reach.audience, kind, agent];
    const row = await db.get<FoldRow>(`SELECT * FROM notice_folds WHERE ${OF_FOLD} AND held > 0`, ...key);
    if (!row) return;
    const sql = `UPDATE notice_folds SET until = ?, held = 0, latest = NULL WHERE ${OF_FOLD}`;
    await db.run(sql, db.now + foldMs, ...key);
    const latest = row.latest === null ? undefined : (JSON.parse(row.latest) as Notice);
    if (latest && !(await isMoot(db, latest))) await postTo(db, reach, latest, row.held);
    // The latest is gone, but the others may still need someone.
    else if (row.held > 1)
      await postTo(
        db,
        reach,
        { kind, agents: [agent], item: null, turn: null, assigners: [], summary: "", at: db.now },
        row.held - 1,
      );
  }),
});
