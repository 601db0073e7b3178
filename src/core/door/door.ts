import type { Asker } from "../../engine/grants/asker.ts";
import type { TrafficObserver } from "../../oversight/findings/traffic.ts";
import {
  type Action,
  decide,
  describeAction,
  exactAction,
  type RuleFor,
  type Verdict,
} from "../policy/decide.ts";
import { refuse } from "../policy/rule.ts";
import type { UnfitAction } from "../policy/unfit.ts";
import type { Grant } from "../types/grant.ts";
import type { Policy } from "../types/policy.ts";
import type { Description, Refusal, Rule } from "../types/rule.ts";
import { HELD, isHeldBack } from "./dry-run.ts";
import type { Recorder } from "./recorder.ts";

/** The one place where a turn's actions are allowed. Every broker and the warden ask here, then act. */
export class Door {
  readonly #uses = new Map<string, number>();
  refusals = 0;
  observer?: TrafficObserver;
  /** In a dry run, a write that the policy allows is recorded, and answered with `HELD`. */
  dryRun = false;

  constructor(
    public policy: Policy,
    readonly recorder: Pick<Recorder, "add" | "addOnce" | "flush" | "failing">,
    /** Whether the turn is still running, and this host still holds its lease. */
    private readonly isLive: () => boolean,
    private readonly asker?: Pick<Asker, "ask">,
  ) {}

  /**
   * Never rejects: what cannot be recorded is refused. Under a rule with `ask` it waits for a person,
   * until `gone` says that the client has stopped waiting.
   */
  async authorize<A extends Action>(action: A, gone?: AbortSignal): Promise<Verdict<RuleFor<A>>> {
    // Nothing is awaited between deciding and counting, so requests side by side cannot pass `max`.
    const decision = this.isLive()
      ? decide(this.policy, action, this.#uses)
      : refuse("turn_over", "The turn is over.");
    const description = describeAction(action);
    this.observer?.decided(action, decision);
    if (decision.kind === "refuse") return this.#refuse(action, description, decision);

    const { summary, writes, details } = description;
    const verdict = { kind: "allow", rule: decision.rule } as const;
    const { id, text, line = null } = decision.rule;
    this.#count(id, 1);
    if (this.dryRun && isHeldBack(description, decision.rule)) {
      const data = { action: action.kind, rule: text, rule_id: id, line, would_ask: decision.kind === "ask" };
      this.recorder.add({ kind: "held", summary, data: { ...data, ...details } });
      return HELD;
    }
    const grant =
      decision.kind === "ask" ? await this.#ask(action, description, decision.rule, gone) : undefined;
    if (grant?.kind === "refuse") {
      this.#count(id, -1);
      return this.#refuse(action, description, grant);
    }

    const unrecorded = refuse(
      "record_unavailable",
      "The record cannot be written, so nothing is allowed. Try again shortly.",
    );
    if (
      !this.recorder.add({
        kind: "action",
        summary,
        data: {
          action: action.kind,
          rule: text,
          rule_id: id,
          line,
          ...(grant && { grant: grant.id, by: grant.by }),
          ...details,
        },
      })
    ) {
      return unrecorded;
    }
    if (!writes && !grant && !this.recorder.failing) return verdict;
    try {
      await this.recorder.flush();
      if (this.isLive()) return verdict;
    } catch {
      // Refused below.
    }
    this.#count(id, -1);
    await this.turnAway(
      summary,
      unrecorded.code,
      "It was allowed, but not carried out: the record failed or the turn ended first.",
    );
    return unrecorded;
  }

  /** Whether `authorize` would refuse the action now, to spare work that only an allowed one needs. */
  wouldRefuse(action: Action): boolean {
    return decide(this.policy, action, this.#uses).kind === "refuse";
  }

  /** Records an attempt that a broker cannot read or carry out safely. Resolves to the reason. */
  async turnAway(
    summary: string,
    code: string,
    reason: string,
    more: Pick<UnfitAction, "authority" | "brief"> = {},
  ): Promise<string> {
    await this.authorize({ kind: "unfit", summary, code, reason, ...more });
    return reason;
  }

  /** A door for another sandbox of this turn, such as an MCP server's. It closes when this one does. */
  beside(policy: Policy, recorder: Door["recorder"]): Door {
    const { observer, dryRun } = this;
    return Object.assign(new Door(policy, recorder, this.isLive, this.asker), { observer, dryRun });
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

  #count(rule: string, change: number): void {
    this.#uses.set(rule, (this.#uses.get(rule) ?? 0) + change);
  }

  #refuse(action: Action, { summary, details }: Description, refusal: Refusal): Refusal {
    const { code, reason, brief, routine } = refusal;
    const data = {
      action: action.kind,
      code,
      reason,
      ...(brief && { brief }),
      ...(routine && { routine }),
      ...details,
    };
    if (this.recorder.add({ kind: "refusal", summary, data }) && !routine) this.refusals++;
    return refusal;
  }

  async #ask(
    action: Action,
    { summary, details }: Description,
    rule: Rule,
    gone: AbortSignal | undefined,
  ): Promise<Grant | Refusal> {
    if (!this.asker)
      return refuse("not_granted", "This needs a person's approval, and only a turn can ask for one.");
    const exact = exactAction(action);
    if (!exact.ok)
      return refuse("too_large_to_ask", `A person must see this, and ${exact.reason}. Send less.`);
    // So that the person finds on the record what led up to the request.
    await this.recorder.flush().catch(() => undefined);
    const shown = { action: action.kind, rule: rule.text, ...details, ...exact.value };
    return this.asker.ask({ type: "action", summary, details: shown }, gone);
  }
}
