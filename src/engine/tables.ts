// The engine's tables, as its queries see them. store/migrations/ makes them.
import type { Generated } from "kysely";
import type { StoredEntry } from "../core/door/chain.ts";
import type { Grant } from "../core/types/grant.ts";
import type { EndStatus, TurnStatus } from "../core/types/turn.ts";

export interface TurnsTable {
  seq: Generated<number>;
  id: string;
  trigger: string;
  agent: string;
  party: string;
  conversation: string | null;
  audience: string | null;
  scope: string;
  origin: string;
  status: TurnStatus;
  reason: string | null;
  reply: string | null;
  usage: string | null;
  refusals: Generated<number>;
  /** Set while the turn is first in its conversation and any host may claim it. */
  ready_at: number | null;
  /** Follows the pauses while the turn is open, so that a claim need not pass over all that a paused agent has waiting. */
  paused: Generated<number>;
  owner: string | null;
  epoch: Generated<number>;
  lease_expires: number | null;
  cancelled_by: string | null;
  created_at: number;
  started_at: number | null;
  ended_at: number | null;
  removed: Generated<number>;
}

declare module "../store/db.ts" {
  interface Tables {
    turns: TurnsTable;
    turn_inputs: { turn: string; payload: string; prompt: string | null };
    turn_policies: { turn: string; policy: string };
    open_turns: { trigger: string; total: number };
    turn_scopes: { pair: string; seq: number };
    daily_turns: {
      trigger: string;
      day: string;
      status: EndStatus;
      turns: number;
      refusals: number;
      tokens: number;
      spend: number;
      run_ms: number;
    };
    transcripts: {
      trigger: string;
      conversation: string;
      agent: string;
      runtime: string;
      session: string;
      updated_at: number;
    };
    transcript_files: { trigger: string; conversation: string; path: string; bytes: Uint8Array };
    seen_keys: { trigger: string; key: string; turn: string };
    deliveries: {
      seq: Generated<number>;
      /** Deliveries that differ in nothing but time share a row, so a replay cannot fill the disk. */
      fold: string | null;
      trigger: string;
      status: "accepted" | "duplicate" | "ignored" | "refused";
      code: string | null;
      reason: string | null;
      delivery_id: string | null;
      turn: string | null;
      count: number;
      first_at: number;
      last_at: number;
    };
    entries: StoredEntry & { id: Generated<number> };
    outbox: {
      seq: Generated<number>;
      id: string;
      kind: string;
      lane: string;
      turn: string | null;
      summary: string;
      body: string;
      /** Rises with each claim, so a host whose lease ran out cannot put off another host's try. */
      attempts: Generated<number>;
      /** The next try, or the end of the lease. Null while an earlier message of the lane is unsent. */
      next_at: number | null;
      created_at: number;
    };
    grants: Pick<Grant, "id" | "turn" | "agent" | "type" | "summary" | "digest" | "state" | "reason"> & {
      details: string;
      decided_by: string | null;
      use_within: number;
      created_at: number;
      expires_at: number;
    };
    observations: { agent: string; report: string; at: number };
    pauses: { party: string; owner: string | null; paused_by: string; finding: string | null; at: number };
    home: { id: number; machine: string; name: string };
    folder_notes: { agent: string; note: string };
    /** Has a row until a host has sorted what format 1 left. That takes the config, which a migration lacks. */
    unsorted: { format: number };
  }
}
