// Which rows an owner may read. With no reader, all are.
import type { Origin } from "../../core/types/turn.ts";
import { linkOf } from "../../engine/turns/lineage.ts";
import type { TurnRow } from "../../engine/turns/rows.ts";
import type { Db, SqlValue } from "../../store/db.ts";
import type { Finding } from "../findings/finding.ts";
import { type Reader, readsAgent } from "./reader.ts";

const BATCH = 200;

/** A part of a WHERE clause. */
export interface Condition {
  sql: string;
  values: SqlValue[];
}

export function oneOf(column: string, values: string[]): Condition {
  return {
    sql: values.length === 0 ? "1 = 0" : `${column} IN (${values.map(() => "?").join(", ")})`,
    values,
  };
}

export function anyOf(...conditions: Condition[]): Condition {
  return {
    sql: `(${conditions.map(({ sql }) => sql).join(" OR ")})`,
    values: conditions.flatMap(({ values }) => values),
  };
}

/** The rows of `turns` that can be the reader's. Assigners lie in JSON, so `readsTurn` has the last word. */
export function turnsNear(reader: Reader | undefined): Condition {
  if (!reader) return { sql: "1 = 1", values: [] };
  return anyOf(oneOf("turns.agent", reader.agents), oneOf("turns.trigger", reader.peerTriggers));
}

/** The people behind the tasks that led to a turn, from its stored origin. */
export function assignersIn(origin: string): string[] {
  return linkOf({ id: "", origin: JSON.parse(origin) as Origin, scope: {} }).assigners;
}

/** A turn of their own agent, or one that a task of theirs led to. */
export function readsTurn(
  reader: Reader | undefined,
  { agent, origin }: Pick<TurnRow, "agent" | "origin">,
): boolean {
  return !reader || readsAgent(reader, agent) || assignersIn(origin).includes(reader.person);
}

export async function readsTurnById(db: Db, reader: Reader, id: string): Promise<boolean> {
  const row = await db.get<TurnRow>("SELECT agent, origin FROM turns WHERE id = ?", id);
  return row !== undefined && readsTurn(reader, row);
}

export interface FindingRow {
  body: string;
  owners: string;
}

/** One that names an agent of theirs, or a turn that they read. */
export async function readsFinding(
  db: Db,
  reader: Reader | undefined,
  { body, owners }: FindingRow,
): Promise<boolean> {
  if (!reader) return true;
  const { agents, turns } = JSON.parse(body) as Finding;
  if (agents.some((agent) => readsAgent(reader, agent))) return true;
  // These were told of it, but one of them may since have handed the agent on.
  if (!(JSON.parse(owners) as string[]).includes(reader.person)) return false;
  for (const turn of turns) if (await readsTurnById(db, reader, turn)) return true;
  return false;
}

export async function readsFindingById(db: Db, reader: Reader, id: string): Promise<boolean> {
  const row = await db.get<FindingRow>("SELECT body, owners FROM findings WHERE id = ?", id);
  return row !== undefined && readsFinding(db, reader, row);
}

/** The first `limit` rows of an ordered query that pass `keep`, however many others come before them. */
export async function firstKept<Row>(
  db: Db,
  { sql, values }: Condition,
  limit: number,
  keep: (row: Row) => boolean | Promise<boolean>,
): Promise<Row[]> {
  const kept: Row[] = [];
  // Each batch doubles, so that the rows which OFFSET passes over add up to no more than those that are read.
  for (let offset = 0, size = Math.max(limit, BATCH); ; offset += size, size *= 2) {
    const rows = await db.all<Row>(`${sql} LIMIT ? OFFSET ?`, ...values, size, offset);
    for (const row of rows) {
      if (kept.length === limit) return kept;
      if (await keep(row)) kept.push(row);
    }
    if (rows.length < size || kept.length === limit) return kept;
  }
}
