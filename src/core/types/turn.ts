import type { JsonObject } from "../../lib/json.ts";
import type { Audience } from "./audience.ts";
import type { Policy } from "./policy.ts";
import type { Scope } from "./scope.ts";

export const OPEN_STATUSES = ["queued", "waiting", "running"] as const;
export const END_STATUSES = [
  "succeeded",
  "failed",
  "refused",
  "cancelled",
  "interrupted",
  "superseded",
] as const;
export type EndStatus = (typeof END_STATUSES)[number];
export type TurnStatus = (typeof OPEN_STATUSES)[number] | EndStatus;

export const REPLY_STATUSES = ["pending", "sent", "unsent", "held"] as const;

/** Where a turn came from. Each source adds what it needs in order to answer. */
export interface Origin extends JsonObject {
  source: string;
}

export type TurnUsage = {
  model_calls: number;
  input_tokens: number;
  output_tokens: number;
  cache_read_tokens: number;
  cache_write_tokens: number;
  /** From `prices`, or else as the agent CLI claims. Null when neither says. */
  cost_usd: number | null;
};

/** Why a turn is put back in the queue. */
const HOLD_KINDS = ["service", "ref", "disk", "restart", "trigger", "pause", "ceiling"] as const;
export const WAIT_KINDS = [...HOLD_KINDS, "person", "conversation", "slot"] as const;

export interface Hold {
  kind: (typeof HOLD_KINDS)[number];
  /** Which one, such as a service's host. It comes from the config, never from an event. */
  on: string | null;
  /** A sentence for people. */
  detail: string;
}

export interface Later extends Hold {
  /** Not before this. A service, a ref or a disk is tried with backoff. Any other hold without it lasts until it is released. */
  afterMs?: number;
}

export interface Wait extends Omit<Hold, "kind"> {
  kind: (typeof WAIT_KINDS)[number];
  until: string | null;
}

/** A turn as `--json` shows it. */
export interface Turn {
  id: string;
  trigger: string;
  agent: string;
  conversation: string | null;
  audience: Audience;
  scope: Scope;
  origin: Origin;
  status: TurnStatus;
  reason: string | null;
  reply: string | null;
  /** Null when Bulkhead had no reply to send for it. `held` is a dry run's. */
  reply_status: (typeof REPLY_STATUSES)[number] | null;
  usage: TurnUsage | null;
  /** How many of its actions were refused. */
  refusals: number;
  /** Whether it has tried an outside write. If so, only a person runs it again. */
  wrote: boolean;
  attempts: number;
  /** Null while it runs, and once it has ended. */
  waits_for: Wait | null;
  created_at: string;
  started_at: string | null;
  ended_at: string | null;
}

export interface TurnInput {
  /** JSON text. */
  payload: string;
  /** In place of the trigger's prompt. */
  prompt: string | null;
}

export interface TurnDetail extends Turn {
  policy: Policy | null;
}

/** The right to act for a turn. The epoch rises with each claim, so an old owner's writes fail. */
export interface Lease {
  turn: string;
  owner: string;
  epoch: number;
}

export interface ClaimedTurn {
  turn: Turn;
  input: TurnInput;
  lease: Lease;
}

export interface Outcome {
  status: EndStatus;
  reason?: string;
  reply?: string;
  /** The reply as a peer gets it. */
  passed?: string;
  usage?: TurnUsage;
  refusals?: number;
  /** The turn waits and runs again, if that is safe and within the limits. Otherwise it ends as above. */
  later?: Later;
}

export function hasEnded(status: TurnStatus): status is EndStatus {
  return END_STATUSES.some((ended) => ended === status);
}

/** Ends a turn with another status than `failed`. */
export class TurnEnded extends Error {
  override readonly name: string = "TurnEnded";

  constructor(
    readonly status: EndStatus,
    reason: string,
  ) {
    super(reason);
  }
}

/** Says that a turn cannot go on now, and may later. One that cannot wait ends with `status`. */
export class TryLater extends TurnEnded {
  override readonly name = "TryLater";

  constructor(
    readonly later: Later,
    status: EndStatus = "failed",
  ) {
    super(status, later.detail);
  }
}

/** All that outlives a turn. The agent could write it, so it is only ever given back to the same agent. */
export interface Transcript {
  agent: string;
  runtime: string;
  session: string;
  files: { path: string; bytes: Uint8Array }[];
  /** Of the turn that left it. The store sets them. */
  labels?: string[];
}

export type NewTurn = TurnInput &
  Pick<Turn, "trigger" | "agent" | "conversation" | "audience" | "scope" | "origin">;
