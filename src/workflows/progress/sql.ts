// Which turns the host reports on. A row and its first messages are written together, and so are a turn's
// end and its last ones. So whatever was shown as open is closed, even if the host dies in between.
import { readEntry } from "../../core/door/chain.ts";
import type { Entry } from "../../core/types/entry.ts";
import { hasEnded } from "../../core/types/turn.ts";
import { postOutgoing } from "../../engine/outbox/sql.ts";
import { turnById, turnRow } from "../../engine/turns/rows.ts";
import { type Db, operations, reading, writing } from "../../store/db.ts";
import { findRow, insertIfNew, type Row, updateRows } from "../../store/rows.ts";
import { hasPosted } from "./posted.ts";
import type { Stage } from "./message.ts";
import { type NewReport, REPORT } from "./report.ts";

declare module "../../store/db.ts" {
  interface Tables {
    forge_reports: {
      turn: string;
      seq: number;
      thread: string;
      /** A JSON list. */
      routes: string;
      has_status: number;
      has_comment: number;
      /** Whether the thread's next turn may take the comment over. */
      is_shared: number;
      /** Whether one has. */
      is_passed_on: number;
      /** The comment's id. */
      comment: string | null;
      /** Stands hidden in the comment, so that it is found if the host dies before it has noted the id. */
      mark: string | null;
    };
  }
}

type Report = Row<"forge_reports">;
type Changes = Partial<Pick<Report, "comment" | "mark" | "is_shared">>;

const MAX_POSTS = 500;

/** The newest entries of a turn's record that may tell what it posted. Oldest first. */
async function postsOf(db: Db, turn: string): Promise<Entry[]> {
  const rows = await db
    .selectFrom("entries")
    .selectAll()
    .where("chain", "=", turn)
    .where((eb) =>
      eb.or([
        eb.and([eb("kind", "=", "note"), eb("body", "like", '%"opened":%')]),
        eb.and([eb("kind", "=", "action"), eb("body", "like", "%/statuses/%")]),
        eb.and([
          eb("kind", "=", "response"),
          eb("body", "like", '%"method":"POST"%'),
          eb.or([eb("body", "like", "%/repos/%"), eb("body", "like", "%/projects/%")]),
        ]),
      ]),
    )
    .orderBy("seq", "desc")
    .limit(MAX_POSTS)
    .execute();
  return rows.reverse().map(readEntry);
}

/** Does nothing for a turn that is not reported on. */
export async function reportStage(db: Db, turn: string, stage: Stage, hasReply = false): Promise<void> {
  const row = await findRow(db, "forge_reports", { turn });
  if (!row) return;
  // If it is given up, a person must be told: nobody else has the answer.
  const owesReply = hasReply && !hasPosted(await postsOf(db, turn), JSON.parse(row.routes) as string[]);
  if (row.has_status) await post(db, row, "status", stage);
  if (row.has_comment) await post(db, row, "comment", stage, owesReply);
}

async function post(
  db: Db,
  { turn, thread }: Report,
  place: "status" | "comment",
  stage: Stage,
  isReply = false,
): Promise<void> {
  await postOutgoing(db, {
    kind: REPORT,
    lane: `${place}:${thread}`,
    turn,
    summary: `The host's ${place} "${stage}"`,
    body: { turn, place, stage },
    isReply,
    // Its trigger may have become a dry run since the first report.
    evenInDryRun: true,
  });
}

async function moveComment(db: Db, from: Report, to: Report): Promise<Report> {
  const taken = { comment: from.comment, mark: from.mark, is_passed_on: 0 };
  await updateRows(db, "forge_reports", { turn: from.turn }, { comment: null, mark: null, is_passed_on: 1 });
  await updateRows(db, "forge_reports", { turn: to.turn }, taken);
  return { ...to, ...taken };
}

/** Events can come out of order. The comment must end with the turn that counts, not with the last to come. */
async function handBackComment(db: Db, own: Report): Promise<Report | undefined> {
  if (own.mark === null) return undefined;
  const standing = await db
    .selectFrom("forge_reports")
    .innerJoin("turns", "turns.seq", "forge_reports.seq")
    .selectAll("forge_reports")
    .select("turns.status")
    .where("thread", "=", own.thread)
    .where("turns.status", "!=", "superseded")
    .orderBy("forge_reports.seq", "desc")
    .limit(1)
    .executeTakeFirst();
  if (!standing || standing.seq > own.seq || standing.mark !== null) return own;
  await moveComment(db, own, standing);
  await post(db, standing, "comment", hasEnded(standing.status) ? "ended" : standing.status);
  return undefined;
}

async function takeOverComment(db: Db, own: Report): Promise<Report> {
  if (own.is_passed_on || own.mark !== null) return own;
  const earlier = await db
    .selectFrom("forge_reports")
    .selectAll()
    .where("thread", "=", own.thread)
    .where("seq", "<", own.seq)
    .where("is_shared", "=", 1)
    .where("comment", "is not", null)
    .orderBy("seq", "desc")
    .limit(1)
    .executeTakeFirst();
  return earlier ? moveComment(db, earlier, own) : own;
}

export const reportOps = operations("report", {
  /** Begins to report on a turn. Only `running` is reported again: a turn can start after a wait. */
  open: writing(async (db, { stage, ...report }: NewReport & { stage: Stage }) => {
    const { id, seq, status } = await turnRow(db, report.turn);
    const isNew = await insertIfNew(db, "forge_reports", {
      turn: id,
      seq,
      thread: report.thread,
      routes: JSON.stringify(report.routes),
      has_status: Number(report.hasStatus),
      has_comment: Number(report.hasComment),
      is_shared: Number(report.isShared),
      is_passed_on: 0,
      comment: null,
      mark: null,
    });
    if (isNew || stage === "running") await reportStage(db, id, hasEnded(status) ? "ended" : stage);
  }),

  /** The turn's comment, which may be one that an earlier turn of its thread began. Undefined if it needs none. */
  comment: writing(async (db, turn: string) => {
    const own = await findRow(db, "forge_reports", { turn });
    if (!own?.is_shared) return own;
    const { status } = await turnRow(db, turn);
    return status === "superseded" ? handBackComment(db, own) : takeOverComment(db, own);
  }),

  change: writing((db, { turn, ...changes }: Changes & { turn: string }) =>
    updateRows(db, "forge_reports", { turn }, changes),
  ),

  turn: reading(async (db, id: string) => ({ turn: await turnById(db, id), posts: await postsOf(db, id) })),
});
