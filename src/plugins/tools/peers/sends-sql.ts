import type { Config } from "../../../config/config.ts";
import { roomKey } from "../../../core/audience/audience.ts";
import { refuse } from "../../../core/policy/rule.ts";
import type { Refusal } from "../../../core/types/rule.ts";
import type { Lease, NewTurn, Turn } from "../../../core/types/turn.ts";
import { marked, markTurn } from "../../../engine/marked-store.ts";
import { note } from "../../../engine/record/sql.ts";
import { createTurn, isQueueFull } from "../../../engine/turns/lifecycle.ts";
import { type Asker, linkOf, type Sender, senderOf } from "../../../engine/turns/lineage.ts";
import { leasedRow, toTurn } from "../../../engine/turns/rows.ts";
import { type Db, operations, reading, writing } from "../../../store/db.ts";
import type { FileFacts } from "./policy.ts";
import { mapCard, type TaskCard } from "./task.ts";

export interface Send {
  lease: Lease;
  id: string;
  turns: NewTurn[];
  limits: Config["chains"] & { queue: number };
  file?: FileFacts & { content: Uint8Array };
  post?: { room: string; text: string };
  task?: { card: TaskCard; asker: Asker | undefined };
}

export type Sent = { kind: "sent"; turns: string[] };
export type Post = { seq: number; from: Sender; text: string; at: string };
type PostRow = { seq: number; sender: string; text: string; at: number };

async function overLimit(db: Db, sender: Turn, { turns, limits }: Send): Promise<Refusal | undefined> {
  const { chain } = linkOf(sender);
  const realm = roomKey(sender.audience);
  const total = async (sql: string, ...values: (string | number)[]): Promise<number> =>
    (await db.get<{ total: number | null }>(sql, ...values))?.total ?? 0;
  const started = await total("SELECT SUM(turns) AS total FROM sends WHERE chain = ?", chain);
  if (turns.length > 0 && started + turns.length > limits.turns) {
    const reason = `A chain may start ${limits.turns} turns (chains.turns), and this would be more. Finish with what you have.`;
    return refuse("chain_limit", reason);
  }
  const sql = "SELECT COUNT(*) AS total FROM sends WHERE trigger = ? AND realm = ? AND at > ? AND at <= ?";
  if ((await total(sql, sender.trigger, realm, db.now - 60_000, db.now)) >= limits.per_minute) {
    const reason = `${sender.trigger} may send ${limits.per_minute} times a minute (chains.per_minute). Try again later.`;
    return refuse("rate_limit", reason);
  }
  for (const { trigger } of turns) {
    if (await isQueueFull(db, trigger, limits.queue))
      return refuse("queue_full", `Too many turns of ${trigger} are waiting. Try again later.`);
  }
  return undefined;
}

/** Counts, stores and queues in one step, so that sends side by side cannot pass a limit. */
async function send(db: Db, given: Send): Promise<Sent | Refusal> {
  const { id, file, post, task } = given;
  const sender = toTurn(await leasedRow(db, given.lease));
  const refusal = await overLimit(db, sender, given);
  if (refusal) return refusal;

  const { chain } = linkOf(sender);
  const realm = roomKey(sender.audience);
  const turns: string[] = [];
  for (const turn of given.turns) turns.push(await createTurn(db, turn));
  await db.run(
    "INSERT INTO sends VALUES (?, ?, ?, ?, ?, ?, ?)",
    ...[id, chain, sender.id, sender.trigger, realm, turns.length, db.now],
  );
  if (file)
    await db.run("INSERT INTO delivered_files VALUES (?, ?, ?, ?)", id, file.name, file.sha256, file.content);
  if (post) {
    await db.run(
      `INSERT INTO room_posts SELECT ?, ?, COALESCE(MAX(seq), 0) + 1, ?, ?, ? FROM room_posts WHERE room = ? AND realm = ?`,
      ...[post.room, realm, JSON.stringify(senderOf(sender)), post.text, db.now, post.room, realm],
    );
  }
  if (task) {
    await db.run(
      "INSERT INTO tasks VALUES (?, ?, ?, ?, ?, ?, ?, ?, 0, ?)",
      ...[id, chain, realm, sender.trigger, sender.conversation],
      ...[task.card.assignee.trigger, given.turns[0]?.conversation ?? null],
      ...[task.asker ? JSON.stringify(task.asker) : null, JSON.stringify(task.card)],
    );
  }
  if (turns.length > 0)
    await note(db, sender.id, {
      kind: "sent",
      summary: `${id} started ${turns.join(", ")}`,
      data: { id, turns },
    });
  return { kind: "sent", turns };
}

const toPost = ({ seq, sender, text, at }: PostRow): Post => ({
  seq,
  from: JSON.parse(sender) as Sender,
  text,
  at: new Date(at).toISOString(),
});

export const sendOps = operations("send", {
  send: marked(writing(send), {
    mark: (marks, { turns, file, post, task, ...args }) => ({
      ...args,
      turns: turns.map((turn) => markTurn(marks, turn)),
      file: file && { ...file, name: marks.mark(file.name), content: marks.markBytes(file.content) },
      post: post && { ...post, text: marks.mark(post.text) },
      task: task && { ...task, card: mapCard(task.card, (text) => marks.mark(text)) },
    }),
  }),

  deliveredFile: marked(
    reading((db, id: string) =>
      db.get<{ name: string; sha256: string; bytes: Uint8Array }>(
        "SELECT * FROM delivered_files WHERE id = ?",
        id,
      ),
    ),
    {
      open: (marks, file) =>
        file && { ...file, name: marks.open(file.name), bytes: marks.openBytes(file.bytes) },
    },
  ),

  /** Oldest first: those that follow `after`, or else the latest. */
  roomPosts: marked(
    reading(
      async (
        db,
        { room, realm, after, limit }: { room: string; realm: string; after?: number; limit: number },
      ) => {
        const sql = `SELECT * FROM room_posts WHERE room = ? AND realm = ? AND seq > ?
                   ORDER BY seq ${after === undefined ? "DESC" : ""} LIMIT ?`;
        const rows = await db.all<PostRow>(sql, room, realm, after ?? 0, limit);
        return rows.map(toPost).sort((a, b) => a.seq - b.seq);
      },
    ),
    {
      open: (marks, posts) => posts.map((post) => ({ ...post, text: marks.open(post.text) })),
    },
  ),

  /** For people: of every audience, newest first. */
  allPosts: reading(async (db, { room, limit }: { room?: string; limit: number }) => {
    const sql = "SELECT * FROM room_posts WHERE room = COALESCE(?, room) ORDER BY at DESC, seq DESC LIMIT ?";
    const rows = await db.all<PostRow & { room: string }>(sql, room ?? null, limit);
    return rows.map((row) => ({ room: row.room, ...toPost(row) }));
  }),
});
