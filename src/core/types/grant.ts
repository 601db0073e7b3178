import type { JsonObject } from "../../lib/json.ts";

/** The one exact thing that a person is asked about: a whole turn, or one action of a running turn. */
export interface Subject {
  type: "turn" | "action";
  /** One line. */
  summary: string;
  details: JsonObject;
}

export interface GrantSettings {
  answer_within: number;
  use_within: number;
}

export interface GrantRequest extends Subject, GrantSettings {
  digest: string;
}

export type GrantState = "open" | "approved" | "used" | "rejected" | "expired" | "void";

/** A request and what became of it, as `--json` shows it. */
export interface Grant extends Subject {
  id: string;
  kind: "grant";
  turn: string;
  agent: string;
  digest: string;
  state: GrantState;
  /** Who approved or rejected it. */
  by: string | null;
  /** Why it can no longer be used. */
  reason: string | null;
  created_at: string;
  /** The time to answer by, and once it is approved, the time to use it by. */
  expires_at: string;
}
