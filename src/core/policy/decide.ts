import type { ActionKind } from "../../contracts/tool.ts";
import type { JsonObject } from "../../lib/json.ts";
import { ok, type Result } from "../../lib/result.ts";
import { omniKind } from "../../plugins/chats/omni/policy.ts";
import { mcpKind } from "../../plugins/tools/mcp/policy.ts";
import { modelKind } from "../../plugins/tools/model/policy.ts";
import { roomKind, sendKind, taskKind } from "../../plugins/tools/peers/policy.ts";
import type { Policy } from "../types/policy.ts";
import type { Description, Refusal, Rule } from "../types/rule.ts";
import { execKind } from "./commands/exec.ts";
import { requestKind } from "./network/request.ts";
import { refuse } from "./rule.ts";
import { unfitKind } from "./unfit.ts";

/** Every kind of action that a turn can attempt. */
const KINDS = {
  exec: execKind,
  request: requestKind,
  model: modelKind,
  mcp: mcpKind,
  omni: omniKind,
  peer: sendKind,
  room: roomKind,
  task: taskKind,
  unfit: unfitKind,
};

type Kinds = typeof KINDS;
export type Action = Parameters<Kinds[keyof Kinds]["describe"]>[0];
export type RuleFor<A extends Action> = Exclude<ReturnType<Kinds[A["kind"]]["match"]>, Refusal>[number];

export type Verdict<R extends Rule = Rule> = { kind: "allow"; rule: R } | Refusal;

/** `ask` allows the action once a person has granted it. */
export type Decision<R extends Rule = Rule> = Verdict<R> | { kind: "ask"; rule: R };

/** How often each rule, by id, has been used in the turn. */
export type Uses = ReadonlyMap<string, number>;

/** The one decision behind every broker and the warden. Rules only allow, so none can shadow another. */
export function decide<A extends Action>(
  policy: Policy,
  action: A,
  uses: Uses = new Map(),
): Decision<RuleFor<A>> {
  const matched = kindOf(action).match(policy, action);
  if (!Array.isArray(matched)) return matched;
  const open = matched.filter((rule) => rule.max === undefined || (uses.get(rule.id) ?? 0) < rule.max);
  const rule = open.find(({ ask }) => !ask) ?? open[0];
  if (rule) return { kind: rule.ask ? "ask" : "allow", rule };
  const spent = matched.map(
    ({ text, max }) => `\`${text}\` may be used ${max === 1 ? "once" : `${max} times`}`,
  );
  return refuse("max_reached", `${spent.join(" and ")} in a turn, and this turn has done so.`);
}

export function describeAction(action: Action): Description {
  return kindOf(action).describe(action);
}

export function exactAction(action: Action): Result<JsonObject> {
  return kindOf(action).exact?.(action) ?? ok({});
}

function kindOf<A extends Action>(action: A): ActionKind<Policy, A, RuleFor<A> & Rule> {
  // The table is keyed by `kind`, which the compiler cannot follow through a type parameter.
  return KINDS[action.kind] as unknown as ActionKind<Policy, A, RuleFor<A> & Rule>;
}
