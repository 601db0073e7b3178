// Takes content out of the store, and says so on the chain that held it. Dedupe keys are never touched.
import type { Expression, SelectQueryBuilder, SqlBool } from "kysely";
import { HOST_CHAIN, LASTING_KINDS } from "../../core/door/chain.ts";
import type { Turn } from "../../core/types/turn.ts";
import { dropMessages } from "../../engine/outbox/sql.ts";
import { headOf, note, noteSealed } from "../../engine/record/sql.ts";
import { dataIn } from "../../engine/record/turn-claims.ts";
import { REMOVED, toTurn, type TurnRow } from "../../engine/turns/rows.ts";
import { isJsonObject, type JsonObject } from "../../lib/json.ts";
import type { Db, Tables } from "../../store/db.ts";
import { hooksOf } from "../../store/facet.ts";
import { deleteRows, findRow, findRows, updateRows } from "../../store/rows.ts";
import { type Finding, readFinding } from "../findings/finding.ts";
import { indexAgain } from "./index-sql.ts";

export const GONE = "(removed)";
/** Stands for an audience in a party's name. The agent's name alone would stand for all of them. */
const GONE_CHAT = `@${GONE}`;

/** Entries that still have a body, and may lose it. Its values are literals, as in the index `entries_removable`. */
function isRemovable({ sql }: Db): Expression<SqlBool> {
  return sql`body is not null and kind not in (${sql.join(LASTING_KINDS.map((kind) => sql.lit(kind)))})`;
}

export function removableOnHost(db: Db): SelectQueryBuilder<Tables, "entries", object> {
  return db.selectFrom("entries").where("chain", "=", db.sql.lit(HOST_CHAIN)).where(isRemovable(db));
}

/** A lookup can replace a value, and the timeline's index keeps both. */
async function unindexScopes(db: Db, turn: Turn, seq: number): Promise<void> {
  const entries = await db
    .selectFrom("entries")
    .selectAll()
    .where("chain", "=", turn.id)
    .where("kind", "in", ["admitted", "scope"])
    .execute();
  const scopes = [turn.scope, ...entries.map((entry) => dataIn(entry).scope).filter(isJsonObject)];
  for (const [name, value] of scopes.flatMap(Object.entries))
    await deleteRows(db, "turn_scopes", { pair: `${name}=${value}`, seq });
}

export async function isErased(db: Db, turn: string | null): Promise<boolean> {
  const row = await findRow(db, "turns", { id: turn }, ["removed"]);
  return row?.removed === REMOVED.all;
}

/** Who or what removes: a person's name, or a key of the config. */
export type Remover = { by: string };

async function account(db: Db, chain: string, summary: string, data: JsonObject): Promise<void> {
  await (chain === HOST_CHAIN ? note : noteSealed)(db, chain, { kind: "removed", summary, data });
}

async function dropInput(db: Db, turn: Turn): Promise<void> {
  await deleteRows(db, "turn_inputs", { turn: turn.id });
  for (const hooks of hooksOf(db)) await hooks.payloadErased?.(db, turn);
}

export async function erasePayload(db: Db, row: TurnRow, { by }: Remover): Promise<void> {
  await dropInput(db, toTurn(row));
  await updateRows(db, "turns", { id: row.id }, { removed: REMOVED.payload });
  await account(db, row.id, `${by} removed the payload`, { what: "payload", by });
}

/** Leaves that the turn ran: its trigger, agent, source, times, status and cost, and the kinds of its entries. */
export async function eraseTurn(db: Db, row: TurnRow, { by }: Remover): Promise<void> {
  const turn = toTurn(row);
  const { id, trigger, agent, usage, refusals, attempts } = turn;
  const origin = { source: turn.origin.source };
  const bare = {
    conversation: null,
    audience: null,
    party: row.party === agent ? agent : agent + GONE_CHAT,
    scope: "{}",
    origin: JSON.stringify(origin),
    reason: null,
    reply: null,
    cancelled_by: null,
    removed: REMOVED.all,
  };
  await updateRows(db, "turns", { id }, bare);
  await dropInput(db, turn);
  await deleteRows(db, "turn_policies", { turn: id });
  await updateRows(db, "deliveries", { turn: id }, { delivery_id: null });
  await updateRows(db, "grants", { turn: id }, { summary: GONE, details: "{}", reason: null });
  await unindexScopes(db, turn, row.seq);
  await dropMessages(db, await findRows(db, "outbox", { turn: id }, ["id", "kind", "lane"]));
  for (const hooks of hooksOf(db)) await hooks.turnErased?.(db, turn);
  await db
    .updateTable("entries")
    .set({ body: null, salt: null })
    .where("chain", "=", id)
    .where(isRemovable(db))
    .execute();
  await indexAgain(db, id);
  const entries = [[1, (await headOf(db, id)).seq]];
  const data = { what: "all", by, entries, trigger, agent, origin, usage, refusals, attempts };
  await account(db, id, `${by} removed the turn's content`, data);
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
    await updateRows(db, "entries", { chain, seq }, { body: null, salt: null });
    const last = entries.at(-1);
    if (last?.[1] === seq - 1) last[1] = seq;
    else entries.push([seq, seq]);
  }
  await indexAgain(db, chain, seqs);
  await account(db, chain, summary, { ...data, entries });
}

/** Leaves its kind, agents, turns and status. With its id for a fold, a repeat is a new finding. */
export async function eraseFinding(db: Db, body: string): Promise<void> {
  const finding = readFinding(body);
  const decision = finding.decision && { ...finding.decision, reason: null, under: null };
  const bare: Finding = {
    ...finding,
    summary: GONE,
    subject: GONE,
    parties: finding.agents,
    places: [],
    place_count: 0,
    decision,
  };
  await updateRows(db, "findings", { id: finding.id }, { fold: finding.id, body: JSON.stringify(bare) });
  for (const hooks of hooksOf(db)) await hooks.findingErased?.(db, finding.id);
}
