// The two ends of a turn's life. Every operation that starts or ends one goes through these.
import { partyOf } from "../../core/audience/party.ts";
import { describeScope } from "../../core/policy/scope.ts";
import type { NewTurn, Outcome } from "../../core/types/turn.ts";
import { newId, sha256 } from "../../lib/ids.ts";
import type { Db } from "../../store/db.ts";
import { hooksOf } from "../../store/facet.ts";
import { pauseReason } from "../queue/pauses-sql.ts";
import { checkpoint, note } from "../record/sql.ts";
import { textDigest } from "../record/turn-claims.ts";
import { linkOf } from "./lineage.ts";
import { toTurn, type TurnRow } from "./rows.ts";
import { countEnded, indexScope } from "./timeline-sql.ts";

/** A turn that one host keeps for itself, as `bulkhead run` does. */
export interface Reservation {
  owner: string;
  leaseMs: number;
}

export async function createTurn(db: Db, turn: NewTurn, reserved?: Reservation): Promise<string> {
  const id = newId("t");
  const { trigger, agent, conversation, audience, scope, origin, payload, prompt } = turn;
  const isReady = !reserved && !(await firstOpen(db, turn));
  const party = partyOf(turn);
  const paused = Number((await pauseReason(db, { agent, party })) !== undefined);
  await db.run(
    `INSERT INTO turns (id, trigger, agent, party, paused, conversation, scope, origin, audience, status, ready_at, owner, lease_expires, created_at)
     VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, 'queued', ?, ?, ?, ?)`,
    ...[id, trigger, agent, party, paused, conversation, JSON.stringify(scope), JSON.stringify(origin)],
    JSON.stringify(audience),
    ...[
      isReady ? db.now : null,
      reserved?.owner ?? null,
      reserved ? db.now + reserved.leaseMs : null,
      db.now,
    ],
  );
  await indexScope(db, id, scope);
  await db.run("INSERT INTO turn_inputs (turn, payload, prompt) VALUES (?, ?, ?)", id, payload, prompt);
  await db.run(
    "INSERT INTO open_turns VALUES (?, 1) ON CONFLICT (trigger) DO UPDATE SET total = open_turns.total + 1",
    trigger,
  );
  const { from, kind } = linkOf({ id, origin, scope });
  await note(db, id, {
    kind: "admitted",
    summary:
      `${trigger} admitted from ${from ? `${from.trigger} (${kind})` : origin.source} ${describeScope(scope)}`.trimEnd(),
    data: {
      trigger,
      agent,
      conversation,
      audience,
      scope,
      origin,
      payload_sha256: sha256(payload),
      prompt_sha256: textDigest(prompt),
    },
  });
  return id;
}

export async function endTurn(db: Db, row: TurnRow, outcome: Outcome): Promise<void> {
  const { status, reason, reply, usage, refusals } = outcome;
  await db.run(
    `UPDATE turns SET status = ?, reason = ?, reply = ?, usage = ?, refusals = ?, ended_at = ?, ready_at = NULL, lease_expires = NULL
     WHERE id = ?`,
    ...[
      status,
      reason ?? null,
      reply ?? null,
      usage ? JSON.stringify(usage) : null,
      refusals ?? row.refusals,
      db.now,
      row.id,
    ],
  );
  await db.run("UPDATE open_turns SET total = total - 1 WHERE trigger = ?", row.trigger);
  await countEnded(db, row, { status, usage, refusals });
  const data = { reason: reason ?? null, reply: reply ?? null, usage: usage ?? null };
  const turn = toTurn(row);
  for (const hooks of hooksOf(db)) await hooks.turnEnding?.(db, turn, outcome);
  await checkpoint(db, row.id, await note(db, row.id, { kind: status, summary: reason ?? status, data }));
  for (const hooks of hooksOf(db)) await hooks.turnEnded?.(db, turn, outcome);

  // The next turn joins the back of the queue, so that one busy conversation cannot starve the rest.
  const next = await firstOpen(db, row);
  const sql =
    "UPDATE turns SET ready_at = ? WHERE id = ? AND status = 'queued' AND owner IS NULL AND ready_at IS NULL";
  if (next) await db.run(sql, db.now, next.id);
}

export async function firstOpen(
  db: Db,
  { trigger, conversation }: Pick<NewTurn, "trigger" | "conversation">,
): Promise<{ id: string } | undefined> {
  if (conversation === null) return undefined;
  const sql =
    "SELECT id FROM turns WHERE trigger = ? AND conversation = ? AND ended_at IS NULL ORDER BY seq LIMIT 1";
  return db.get(sql, trigger, conversation);
}

export async function isQueueFull(db: Db, trigger: string, max: number): Promise<boolean> {
  return (
    ((await db.get<{ total: number }>("SELECT total FROM open_turns WHERE trigger = ?", trigger))?.total ??
      0) >= max
  );
}
