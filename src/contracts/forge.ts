import type { NetworkRule, RequestAction } from "../core/types/request.ts";
import type { ShapeInput } from "../core/types/shape.ts";
import type { JsonObject } from "../lib/json.ts";

/** The values of a preset's `may`. */
export type Ability = "read" | "comment" | "review" | "status";

/**
 * What differs between forges, as data, so that a workflow is written once. Each thing that a workflow
 * can be about has a section of its own. Routes start at the repository's address in the API, and may
 * hold {{pr}} and {{sha}}.
 */
export interface Forge {
  /** Forges of one family lay out their webhooks' payloads alike. */
  family: string;
  /** Absent when everyone hosts their own. */
  defaultUrl?: string;
  /** Whether a repository's name can have more parts than OWNER/NAME. */
  nestsGroups: boolean;
  apiRoot(url: string): string;
  repoRoute(repo: string): string;
  pageSizeKey: string;
  /** Paths in the payload of any event. */
  event: { repo: string; sender: string };
  pullRequests: PullRequests;
  veto?: Veto;
}

/**
 * Why a rule must not cover a request that fits it, since this forge reads the request in a surprising
 * way. It can only refuse. Every veto is asked about every host, as a rule does not say what runs there.
 */
export type Veto = (request: RequestAction, rule: NetworkRule) => string | undefined;

export interface PullRequests {
  /** Paths in the webhook's payload. */
  event: Record<"action" | "state" | "pr" | "sha" | "base" | "title" | "body", string>;
  /** What else a payload must hold, where other events have the same paths. */
  when?: Record<string, string[]>;
  /** None that a comment, a review or a status causes, so a turn cannot start the next. */
  actions: string[];
  /** The state of one that is open. */
  open: string;
  ref: string;
  /** Its route, and paths in the answer. */
  one: { route: string; sha: string; base: string };
  reads: string[];
  /** `statusName` is the one status that may be set. */
  posts(statusName: string): Record<Exclude<Ability, "read">, Post>;
  /** No ability opens these. */
  approve: Call;
  merge: Call;
}

export interface Post {
  route: string;
  json: Record<string, ShapeInput>;
  max: number;
  /** For the prompt. */
  purpose: string;
  example: JsonObject;
}

export interface Call {
  method: string;
  route: string;
  json?: JsonObject;
}

/** All that a workflow does with its login, for a secret that can be narrowed to it. */
export interface ForgeAccess {
  forge: string;
  api: string;
  repo: string;
  abilities: readonly Ability[];
}
