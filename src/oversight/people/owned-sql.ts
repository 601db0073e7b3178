// The look-ups and lists that exist only for an owner.
import type { Sender } from "../../engine/turns/lineage.ts";
import type { TaskCard } from "../../plugins/tools/peers/task.ts";
import { operations, reading } from "../../store/db.ts";
import type { Finding } from "../findings/finding.ts";
import {
  anyOf,
  type FindingRow,
  firstKept,
  oneOf,
  readsFinding,
  readsFindingById,
  readsTurnById,
} from "./readable-sql.ts";
import { type Reader, readsAgent } from "./reader.ts";

type Asked = { reader: Reader; id: string };
type Listed = { reader: Reader; limit: number };
type PostRow = { room: string; seq: number; sender: string; text: string; at: number };

export const ownedOps = operations("owned", {
  /** These three are also false for an id that nothing has. */
  readsTurn: reading((db, { reader, id }: Asked) => readsTurnById(db, reader, id)),
  readsFinding: reading((db, { reader, id }: Asked) => readsFindingById(db, reader, id)),
  readsGrant: reading(async (db, { reader, id }: Asked) => {
    const grant = await db.get<{ turn: string }>("SELECT turn FROM grants WHERE id = ?", id);
    return grant !== undefined && readsTurnById(db, reader, grant.turn);
  }),

  /** Newest first. */
  ownFindings: reading(async (db, { reader, limit, all }: Listed & { all?: boolean }) => {
    const sql = `SELECT body, owners FROM findings ${all ? "" : "WHERE status = 'open'"} ORDER BY last_at DESC, id DESC`;
    const rows = await firstKept<FindingRow>(db, { sql, values: [] }, limit, (row) =>
      readsFinding(db, reader, row),
    );
    return rows.map(({ body }) => JSON.parse(body) as Finding);
  }),

  /** The cards that they assigned, or on which an agent of theirs is a side. Newest first. */
  ownTasks: reading(async (db, { reader, limit }: Listed) => {
    const cardOf = ({ card }: { card: string }): TaskCard => JSON.parse(card) as TaskCard;
    const near = anyOf(
      oneOf("assigner", reader.triggers),
      oneOf("assignee", [...reader.triggers, ...reader.peerTriggers]),
    );
    const query = { sql: `SELECT card FROM tasks WHERE ${near.sql} ORDER BY id DESC`, values: near.values };
    const rows = await firstKept<{ card: string }>(db, query, limit, (row) => {
      const { assigner, assignee } = cardOf(row);
      return (
        assigner.person === reader.person ||
        [assigner, assignee].some(({ agent }) => readsAgent(reader, agent))
      );
    });
    return rows.map(cardOf);
  }),

  /** What their agents posted. Newest first. */
  ownPosts: reading(async (db, { reader, limit, room }: Listed & { room?: string }) => {
    const senderOf = ({ sender }: PostRow): Sender => JSON.parse(sender) as Sender;
    const sql = "SELECT * FROM room_posts WHERE room = COALESCE(?, room) ORDER BY at DESC, seq DESC";
    const rows = await firstKept<PostRow>(db, { sql, values: [room ?? null] }, limit, (row) =>
      readsAgent(reader, senderOf(row).agent),
    );
    return rows.map((row) => ({
      room: row.room,
      seq: row.seq,
      from: senderOf(row),
      text: row.text,
      at: new Date(row.at).toISOString(),
    }));
  }),
});
