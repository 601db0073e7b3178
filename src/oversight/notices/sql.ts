import { answerable } from "../../engine/grants/rows.ts";
import { dropMessages, postOutgoing } from "../../engine/outbox/sql.ts";
import { newId } from "../../lib/ids.ts";
import type { Json } from "../../lib/json.ts";
import { clip } from "../../lib/text.ts";
import { type Db, operations, writing } from "../../store/db.ts";
import { findRow, putRow, updateRows } from "../../store/rows.ts";
import { isErased } from "../audit/erase-sql.ts";
import { withoutTokens } from "../findings/tokens.ts";
import { assignersOf, turnRows } from "../people/readable-sql.ts";
import { MAX_DETAIL } from "./message.ts";
import type { Addressed, Fold, Notice } from "./notice.ts";
import { ADDRESSED, KEEP_MS, RAISED } from "./queued.ts";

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

type Reach = { audience: string; channels: string[] };

export interface Cause extends Pick<Notice, "kind" | "item" | "agents" | "summary" | "only"> {
  /** Their assigners are told too. The last is the one that the notice names. */
  turns: string[];
  /** A grant that is still open by then gets one reminder. */
  remindAfterMs?: number;
}

function postRaised(db: Db, summary: string, body: Json, delayMs: number): Promise<void> {
  return postOutgoing(db, { kind: RAISED, lane: newId("n"), summary, body, delayMs });
}

/** Call it in the transaction that makes something need a person. */
export async function raiseNotice(db: Db, { turns, remindAfterMs, ...cause }: Cause): Promise<void> {
  const rows = await turnRows(db, turns);
  // It goes to a third party, so tokens that no config names are taken out too.
  const summary = clip(withoutTokens(clip(cause.summary, 10 * MAX_DETAIL)), MAX_DETAIL);
  const about = { ...cause, turn: turns.at(-1) ?? null, assigners: assignersOf(rows), summary };
  const post = (kind: Notice["kind"], delayMs: number): Promise<void> => {
    const notice: Notice = { ...about, kind, at: db.now + delayMs };
    return postRaised(db, "A notice", { notice }, delayMs);
  };
  await post(cause.kind, 0);
  if (remindAfterMs !== undefined) await post("reminder", Math.round(remindAfterMs));
}

/** Nobody is called to a request that has been answered, or has expired. */
async function isMoot(db: Db, { kind, item }: Notice): Promise<boolean> {
  if (kind !== "grant" && kind !== "reminder") return false;
  return !(await answerable(db).select("grants.id").where("grants.id", "=", item).executeTakeFirst());
}

async function postTo(db: Db, { audience, channels }: Reach, notice: Notice, count: number): Promise<void> {
  for (const channel of channels) {
    const body: Addressed = { id: newId("n"), audience, channel, notice, count };
    const turn = notice.turn ?? undefined;
    const summary = `The notice to ${channel}`;
    // A dry run's findings and pauses are real.
    await postOutgoing(db, { kind: ADDRESSED, lane: channel, turn, summary, body, evenInDryRun: true });
  }
}

async function sendOrHold(db: Db, reach: Reach, notice: Notice, foldMs: number): Promise<void> {
  const fold: Fold = { audience: reach.audience, kind: notice.kind, agent: notice.agents[0] ?? "" };
  const known = await findRow(db, "notice_folds", fold);
  const isOver = !known || (known.held === 0 && known.until <= db.now);
  const row = isOver ? { ...fold, until: db.now + foldMs, sent: 0, held: 0, latest: null } : known;
  if (row.sent < BURST) {
    await putRow(db, "notice_folds", ["audience", "kind", "agent"], { ...row, sent: row.sent + 1 });
    return postTo(db, reach, notice, 1);
  }
  await updateRows(db, "notice_folds", fold, { held: row.held + 1, latest: JSON.stringify(notice) });
  if (row.held === 0) await postRaised(db, "A folded notice", { fold }, row.until - db.now);
}

/** Drops what is unsent about a turn or a finding. */
export async function dropNotices(db: Db, id: string): Promise<void> {
  const isAbout = (notice: Notice | null | undefined): boolean => notice?.turn === id || notice?.item === id;
  const held = await db.selectFrom("notice_folds").select("latest").where("latest", "is not", null).execute();
  for (const { latest } of held)
    if (isAbout(JSON.parse(latest ?? "null") as Notice | null))
      await updateRows(db, "notice_folds", { latest }, { latest: null });
  const unsent = await db.selectFrom("outbox").selectAll().where("kind", "in", [RAISED, ADDRESSED]).execute();
  const about = unsent.filter(({ body }) => isAbout((JSON.parse(body) as { notice?: Notice }).notice));
  await dropMessages(db, about);
}

export const noticeOps = operations("notice", {
  addressNotice: writing(
    async (db, { notice, to, foldMs }: { notice: Notice; to: Reach[]; foldMs: number }) => {
      // Its turn may have been forgotten since the message was claimed.
      const isForgotten = await isErased(db, notice.turn);
      const isStale = db.now - notice.at > KEEP_MS;
      if (isForgotten || isStale || (await isMoot(db, notice))) return;
      for (const reach of to) await sendOrHold(db, reach, notice, foldMs);
    },
  ),

  /** Sends what was held back as one notice. Repeats stay folded until a whole period passes with none. */
  releaseFold: writing(async (db, { foldMs, kind, agent, ...reach }: Fold & Reach & { foldMs: number }) => {
    const fold: Fold = { audience: reach.audience, kind, agent };
    const row = await findRow(db, "notice_folds", fold);
    if (!row?.held) return;
    await updateRows(db, "notice_folds", fold, { until: db.now + foldMs, held: 0, latest: null });
    const latest = row.latest === null ? undefined : (JSON.parse(row.latest) as Notice);
    if (latest && !(await isMoot(db, latest))) return postTo(db, reach, latest, row.held);
    // The latest is gone, but the others may still need someone.
    const others = { kind, agents: [agent], item: null, turn: null, assigners: [], summary: "", at: db.now };
    if (row.held > 1) await postTo(db, reach, others, row.held - 1);
  }),
});
