import type { Description, Refusal, Rule } from "../core/types/rule.ts";
import type { JsonObject } from "../lib/json.ts";
import type { Result } from "../lib/result.ts";

/** One kind of action: how a policy judges it, and how it is recorded. */
export interface ActionKind<Policy, Action, Matched extends Rule> {
  /** The rules that cover the action, best first and never none, or why there is none. */
  match(policy: Policy, action: Action): Matched[] | Refusal;
  describe(action: Action): Description;
  /** What a grant binds beyond the description, or why the action is too large to be shown. */
  exact?(action: Action): Result<JsonObject>;
}
