// Which turns get a report, and from when.
import { isDry } from "../../core/door/dry-run.ts";
import type { Trigger } from "../../core/types/trigger.ts";
import type { Turn } from "../../core/types/turn.ts";
import { sha256 } from "../../lib/ids.ts";
import { forgeTarget } from "../forge/target.ts";
import { postRoutes } from "./posted.ts";

/** The kind of outgoing message. */
export const REPORT = "forge_report";

export interface NewReport {
  turn: string;
  /** Names the trigger and its pull request or issue. Reports of one thread leave in order. */
  thread: string;
  hasStatus: boolean;
  hasComment: boolean;
  /** A reviewer runs on each push, so its turns share a comment. Someone who asks gets one of their own. */
  isShared: boolean;
  /** Where the agent's own comments and reviews go. */
  routes: string[];
}

/** Undefined for a turn that gets none. Whoever uses `bulkhead run` has the reply in front of them. */
export function reportOf(trigger: Trigger, turn: Turn): NewReport | undefined {
  const target = forgeTarget(trigger, turn.scope);
  if (!target || trigger.dryRun || isDry(turn) || turn.origin.source === "run") return undefined;
  const { job, may, repo, subject } = target;
  const hasStatus = may.includes("status") && subject.kind === "pull_request";
  const hasComment = may.includes("comment") && subject.kind !== "repository";
  if (!hasStatus && !hasComment) return undefined;
  const thread = sha256(JSON.stringify([trigger.name, repo, subject.kind, subject.number]));
  return {
    turn: turn.id,
    thread,
    hasStatus,
    hasComment,
    isShared: job === "pull_request",
    routes: postRoutes(target),
  };
}

/**
 * When it is sure that a turn is wanted, and what it is about. Before that, a report would let an
 * outsider's mention or a false claim make the bot post.
 */
export function sureAt({ forge, checkout }: Trigger): "admission" | "start" | "checkout" {
  if (checkout?.confirm) return "checkout";
  return forge?.job === "pull_request" || forge?.job === "issue" ? "admission" : "start";
}

/** Where a person must approve what the agent posts, its reply must not get there unasked. */
export function mayReply({ forge, rules }: Trigger): boolean {
  const isAsked = rules.network.some(({ ask, secret }) => ask && secret?.name === forge?.secret);
  return forge?.may.includes("comment") === true && !isAsked;
}
