import { type Action, decide, describeAction, type RuleFor, type Verdict } from "../policy/decide.ts";
import type { Policy } from "../policy/policy.ts";
import { refuse } from "../policy/rule.ts";
import type { Recorder } from "./recorder.ts";

/** The one place where a turn's actions are allowed. Every broker and the warden ask here, then act. */
export class Door {
  readonly #uses = new Map<string, number>();
  refusals = 0;

  constructor(
    public policy: Policy,
    readonly recorder: Pick<Recorder, "add" | "addOnce" | "flush" | "failing">,
    /** Whether the turn is still running, and this host still holds its lease. */
    private readonly isLive: () => boolean,
  ) {}

  /** Never rejects: what cannot be recorded is refused. */
  async authorize<A extends Action>(action: A): Promise<Verdict<RuleFor<A>>> {
    // Nothing is awaited between deciding and counting, so requests side by side cannot pass `max`.
    const verdict = this.isLive()
      ? decide(this.policy, action, this.#uses)
      : refuse("turn_over", "The turn is over.");
    const { summary, writes, details } = describeAction(action);
    if (verdict.kind === "refuse") {
      const { code, reason, routine } = verdict;
      const data = { action: action.kind, code, reason, ...(routine && { routine }), ...details };
      if (this.recorder.add({ kind: "refusal", summary, data }) && !routine) this.refusals++;
      return verdict;
    }

    const { id, text, line = null } = verdict.rule;
    this.#uses.set(id, (this.#uses.get(id) ?? 0) + 1);
    const unrecorded = refuse(
      "record_unavailable",
      "The record cannot be written, so nothing is allowed. Try again shortly.",
    );
    if (
      !this.recorder.add({
        kind: "action",
        summary,
        data: { action: action.kind, rule: text, rule_id: id, line, ...details },
      })
    ) {
      return unrecorded;
    }
    if (!writes && !this.recorder.failing) return verdict;
    try {
      await this.recorder.flush();
      if (this.isLive()) return verdict;
    } catch {
      // Refused below.
    }
    this.#uses.set(id, (this.#uses.get(id) ?? 1) - 1);
    await this.turnAway(
      summary,
      unrecorded.code,
      "It was allowed, but not carried out: the record failed or the turn ended first.",
    );
    return unrecorded;
  }

  /** Records an attempt that a broker cannot read or carry out safely. Resolves to the reason. */
  async turnAway(summary: string, code: string, reason: string): Promise<string> {
    await this.authorize({ kind: "unfit", summary, code, reason });
    return reason;
  }

  /** A door for another sandbox of this turn, such as an MCP server's. It closes when this one does. */
  beside(policy: Policy, recorder: Door["recorder"]): Door {
    return new Door(policy, recorder, this.isLive);
  }

  /** Runs a part of the turn, such as the checkout, under a policy of its own. */
  async under<T>(policy: Policy, work: () => Promise<T>): Promise<T> {
    const own = this.policy;
    this.policy = policy;
    try {
      return await work();
    } finally {
      this.policy = own;
    }
  }
}
