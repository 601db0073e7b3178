import {
  declineOf,
  eventOf,
  FORESEEN,
  peerAction,
  type PeerCall,
} from "../../plugins/tools/peers/foresee.ts";
import { type Judge, refused, type Step, stepOf } from "./judge.ts";

/** Both ends have a say: the sender's rules, then the receiver's `when` and `scope`. */
export function judgePeerCall(judge: Judge, call: PeerCall): Step {
  const { config, trigger } = judge;
  // A turn that another agent started is at least one step into its chain.
  const action = peerAction(config, trigger, call, trigger.peer ? 2 : 1);
  const decision = judge.decide(action);
  const step = stepOf(action, decision);
  if (decision.kind === "refuse") return step;
  if (action.kind === "task" && action.id !== undefined)
    return { ...step, notes: ["The card must be one of the turn's own."] };
  const receiver = action.kind === "peer" ? config.triggers.get(action.to) : undefined;
  if (action.kind !== "peer" || !receiver) return step;

  const paths = [...receiver.when.map(({ path }) => path), ...receiver.scope.map(({ from }) => from)];
  const unknown = paths.find(
    (path) => !FORESEEN.test(path) || (trigger.peer !== undefined && path.startsWith("origin.")),
  );
  if (unknown !== undefined)
    return { ...step, notes: [`${receiver.name} also checks ${unknown}, which only a real send has.`] };
  const cause = declineOf(receiver, eventOf(trigger, judge.policy.scope, action));
  return cause === undefined
    ? step
    : refused(step.summary, "peer_declined", `${receiver.name} does not take this. ${cause}`);
}
