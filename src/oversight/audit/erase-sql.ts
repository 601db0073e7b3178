// Takes content out of the store, and says so on the chain that held it. `seen_keys` is never touched.
import { HOST_CHAIN, LASTING_KINDS, type StoredEntry } from "../../core/door/chain.ts";
import type { Turn } from "../../core/types/turn.ts";
import { checkpoint, headOf, note } from "../../engine/record/sql.ts";
import { dataIn } from "../../engine/record/turn-claims.ts";
import { linkOf, senderOf } from "../../engine/turns/lineage.ts";
import { REMOVED, toTurn, type TurnRow } from "../../engine/turns/rows.ts";
import { isJsonObject, type JsonObject } from "../../lib/json.ts";
import type { Db, SqlValue } from "../../store/db.ts";
import type { Finding } from "../findings/finding.ts";
import { ADDRESSED, type Notice, RAISED } from "../notices/notice.ts";
const GONE = "(removed)";
/** Stands for an audience in a party's name. The agent's name alone would stand for all of them. */
export const GONE_CHAT = `@${GONE}`;
const REMOVABLE = `body IS NOT NULL AND kind NOT IN (${LASTING_KINDS.map((kind) => `'${kind}'`).join(", ")})`;
/** A condition on `entries`, which the index below serves. */
export const REMOVABLE_ON_HOST = `chain = '${HOST_CHAIN}' AND ${REMOVABLE}`;

/** Every table that holds something of one turn's event. A new one needs a line here. */
function erasures(turn: Turn, seq: number, scopes: JsonObject[]): [sql: string, ...values: SqlValue[]][] {
  const { id } = turn;
  const sender = JSON.stringify(senderOf(turn));
  return [
    ["DELETE FROM turn_policies WHERE turn = ?", id],
    ["UPDATE deliveries SET delivery_id = NULL WHERE turn = ?", id],
    ["UPDATE grants SET summary = ?, details = '{}', reason = NULL WHERE turn = ?", GONE, id],
    ["DELETE FROM share_writers WHERE turn = ?", id],
    ["DELETE FROM remote_writes WHERE turn = ?", id],
    ["DELETE FROM failures WHERE turn = ?", id],
    ["DELETE FROM finding_turns WHERE turn = ?", id],
    ["DELETE FROM sends WHERE turn = ?", id],
    ["DELETE FROM room_posts WHERE sender = ? AND realm <> ''", sender],
    ["UPDATE room_posts SET text = ? WHERE sender = ?", GONE, sender],
    ["DELETE FROM tasks WHERE id = ?", linkOf(turn).task ?? null],
    ...scopes
      .flatMap(Object.entries)
      .map(([name, value]): [string, ...SqlValue[]] => [
        "DELETE FROM turn_scopes WHERE pair = ? AND seq = ?",
        ...[`${name}=${value}`, seq],
      ]),
  ];
}

/** A lookup can replace a value, and the timeline's index keeps both. */
async function scopesOf(db: Db, turn: Turn): Promise<JsonObject[]> {
  const sql = "SELECT * FROM entries WHERE chain = ? AND kind IN ('admitted', 'scope')";
  const entries = await db.all<StoredEntry>(sql, turn.id);
  return [turn.scope, ...entries.map((entry) => dataIn(entry).scope).filter(isJsonObject)];
}

export async function isErased(db: Db, turn: string | null): Promise<boolean> {
  return Boolean(await db.get("SELECT 1 FROM turns WHERE id = ? AND removed = ?", turn, REMOVED.all));
}

/** Who or what removes: a person's name, or a key of the config. */
export type Remover = { by: string };

async function account(db: Db, chain: string, summary: string, data: JsonObject): Promise<void> {
  const head = await note(db, chain, { kind: "removed", summary, data });
  if (chain !== HOST_CHAIN) await checkpoint(db, chain, head);
}

async function dropInput(db: Db, turn: Turn): Promise<void> {
  await db.run("DELETE FROM turn_inputs WHERE turn = ?", turn.id);
  const { file } = linkOf(turn);
  if (file === undefined) return;
  // A retry that has yet to run needs the same file.
  const sql = "SELECT * FROM turns WHERE trigger = ? AND status IN ('queued', 'waiting', 'running')";
  const open = await db.all<TurnRow>(sql, turn.trigger);
  if (!open.some((row) => linkOf(toTurn(row)).file === file))
    await db.run("DELETE FROM delivered_files WHERE id = ?", file);
}

export async function erasePayload(db: Db, row: TurnRow, { by }: Remover): Promise<void> {
  await dropInput(db, toTurn(row));
  await db.run("UPDATE turns SET removed = ? WHERE id = ?", REMOVED.payload, row.id);
  await account(db, row.id, `${by} removed the payload`, { what: "payload", by });
}

/** Leaves that the turn ran: its trigger, agent, source, times, status and cost, and the kinds of its entries. */
export async function eraseTurn(db: Db, row: TurnRow, { by }: Remover): Promise<void> {
  const turn = toTurn(row);
  const { id, trigger, agent, usage } = turn;
  const origin = { source: turn.origin.source };
  await db.run(
    `UPDATE turns SET conversation = NULL, audience = NULL, party = ?, scope = '{}', origin = ?, reason = NULL, reply = NULL,
       cancelled_by = NULL, removed = ? WHERE id = ?`,
    ...[row.party === agent ? agent : agent + GONE_CHAT, JSON.stringify(origin), REMOVED.all, id],
  );
  await dropInput(db, turn);
  for (const [sql, ...values] of erasures(turn, row.seq, await scopesOf(db, turn)))
    await db.run(sql, ...values);
  await dropLetters(db, id);
  await db.run(`UPDATE entries SET body = NULL, salt = NULL WHERE chain = ? AND ${REMOVABLE}`, id);
  const entries = [[1, (await headOf(db, id)).seq]];
  await account(db, id, `${by} removed the turn's content`, {
    what: "all",
    by,
    entries,
    trigger,
    agent,
    origin,
    usage,
  });
}

/** Removes some bodies from a chain, and appends the one entry that accounts for them. */
export async function eraseEntries(
  db: Db,
  chain: string,
  seqs: readonly number[],
  { summary, data }: { summary: string; data: JsonObject },
): Promise<void> {
  const entries: [from: number, to: number][] = [];
  for (const seq of seqs.toSorted((a, b) => a - b)) {
    await db.run("UPDATE entries SET body = NULL, salt = NULL WHERE chain = ? AND seq = ?", chain, seq);
    const last = entries.at(-1);
    if (last?.[1] === seq - 1) last[1] = seq;
    else entries.push([seq, seq]);
  }
  await account(db, chain, summary, { ...data, entries });
}

/** Leaves its kind, agents, turns and status. With its id for a fold, a repeat is a new finding. */
export async function eraseFinding(db: Db, body: string): Promise<void> {
  const finding = JSON.parse(body) as Finding;
  const decision = finding.decision && { ...finding.decision, reason: null, under: null };
  const bare: Finding = {
    ...finding,
    summary: GONE,
    subject: GONE,
    parties: finding.agents,
    places: [],
    decision,
  };
  await db.run("UPDATE findings SET fold = id, body = ? WHERE id = ?", JSON.stringify(bare), finding.id);
  await dropLetters(db, finding.id);
}

/** Drops what is unsent about a turn or a finding. */
async function dropLetters(db: Db, id: string): Promise<void> {
  const isAbout = (notice: Notice | undefined): boolean => notice?.turn === id || notice?.item === id;
  const held = await db.all<{ latest: string }>("SELECT latest FROM notice_folds WHERE latest IS NOT NULL");
  for (const { latest } of held)
    if (isAbout(JSON.parse(latest) as Notice))
      await db.run("UPDATE notice_folds SET latest = NULL WHERE latest = ?", latest);

  type Lane = { kind: string; lane: string };
  const lanes = await db.all<Lane>("DELETE FROM outbox WHERE turn = ? RETURNING kind, lane", id);
  const sql = "SELECT seq, kind, lane, body FROM outbox WHERE kind IN (?, ?)";
  for (const { seq, body, ...lane } of await db.all<Lane & { seq: number; body: string }>(
    sql,
    RAISED,
    ADDRESSED,
  )) {
    if (!isAbout((JSON.parse(body) as { notice?: Notice }).notice)) continue;
    await db.run("DELETE FROM outbox WHERE seq = ?", seq);
    lanes.push(lane);
  }
  const freeLane = `UPDATE outbox SET next_at = ?
                    WHERE next_at IS NULL AND seq = (SELECT MIN(seq) FROM outbox WHERE kind = ? AND lane = ?)`;
  for (const { kind, lane } of lanes) await db.run(freeLane, db.now, kind, lane);
}
