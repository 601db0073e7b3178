import { posix } from "node:path";
import { pinScope } from "../../core/policy/scope.ts";
import { firstMismatch } from "../../core/policy/when.ts";
import type { Trigger } from "../../core/types/trigger.ts";
import { UsageError } from "../../lib/errors.ts";
import type { JsonObject } from "../../lib/json.ts";
import { list, quote } from "../../lib/text.ts";
import { type CallName, CALLS } from "../../plugins/tools/peers/calls.ts";
import { readWords } from "../../plugins/tools/peers/command.ts";
import type { RoomAction, SendAction, TaskAction } from "../../plugins/tools/peers/policy.ts";
import { type Judge, refused, type Step, stepOf } from "./judge.ts";

/** A use of the in-turn `bulkhead` command, or of its MCP server. */
export interface PeerCall {
  name: CallName;
  args: JsonObject;
}

const NAMES = Object.keys(CALLS) as CallName[];
const SENDS = { message: "message", task_create: "task", deliver: "file" } as const;

export function peerCallOfWords(words: readonly string[]): PeerCall {
  const name = NAMES.find((one) => one.split("_").every((word, at) => word === words[at]));
  if (!name) {
    const known = list(NAMES.map((one) => one.replace("_", " ")));
    throw new UsageError(`${quote(words.join(" "))} is no \`bulkhead\` command of a turn. Use: ${known}.`);
  }
  const args = readWords(name, words.slice(name.split("_").length));
  if (!args.ok) throw new UsageError(args.reason);
  return peerCallOfTool(name, { ...args.value, ...(name === "deliver" && { content: "" }) });
}

export function peerCallOfTool(tool: string, args: JsonObject): PeerCall {
  const name = NAMES.find((one) => one === tool);
  if (!name) throw new UsageError(`The server bulkhead has no tool ${quote(tool)}. Use: ${list(NAMES)}.`);
  const read = CALLS[name].read(args);
  if (!read.ok) throw new UsageError(`In \`bulkhead ${name.replace("_", " ")}\`, ${read.reason} Correct it.`);
  return { name, args };
}

/** Both ends have a say: the sender's rules, then the receiver's `when` and `scope`. */
export function judgePeerCall(judge: Judge, call: PeerCall): Step {
  const { config, trigger } = judge;
  // A turn that another agent started is at least one step into its chain.
  const action = actionOf(judge, call, trigger.peer ? 2 : 1);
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
  const cause = declineOf(receiver, eventOf(judge, action));
  return cause === undefined
    ? step
    : refused(step.summary, "peer_declined", `${receiver.name} does not take this. ${cause}`);
}

/** The parts of the receiver's event that follow from the call and the sender's scope. */
const FORESEEN = /^(kind|text|from\.(trigger|agent)|origin\..*|task\.title)$/;

function eventOf({ trigger, policy }: Judge, { what, text, title }: SendAction): JsonObject {
  return {
    ...{ kind: what, text, origin: policy.scope },
    from: { trigger: trigger.name, agent: trigger.agent.name },
    ...(what === "task" && title !== undefined && { task: { title }, text: text || title }),
  };
}

function declineOf({ when, scope }: Trigger, event: JsonObject): string | undefined {
  const pinned = pinScope(scope, event);
  return firstMismatch(when, event) ?? (pinned.ok ? undefined : pinned.reason);
}

function actionOf(judge: Judge, { name, args }: PeerCall, hop: number): SendAction | RoomAction | TaskAction {
  const given = (key: string): string | undefined => (typeof args[key] === "string" ? args[key] : undefined);
  const word = (key: string): string => given(key) ?? "";
  switch (name) {
    case "message":
    case "task_create":
      return {
        kind: "peer",
        what: SENDS[name],
        to: word("to"),
        text: word("text"),
        title: given("title"),
        hop,
      };
    case "deliver":
      // There is no file to describe, so its name stands where a task's title would.
      return {
        kind: "peer",
        what: SENDS[name],
        to: word("to"),
        text: word("note"),
        title: posix.basename(word("name")),
        hop,
      };
    case "room_post":
    case "room_read":
      return roomAction(judge, word("room"), given("text"), hop);
    default:
      return {
        kind: "task",
        id: given("id"),
        change:
          name === "task_update" ? { status: word("status"), result: given("result") ?? null } : undefined,
      };
  }
}

/** A post is a step of its chain only if it starts a turn. */
export function roomAction(
  { config, trigger }: Judge,
  room: string,
  text: string | undefined,
  hop: number,
): RoomAction {
  const wakes = [...config.triggers.values()].some(
    ({ name, peer }) => name !== trigger.name && peer?.rooms.includes(room),
  );
  return { kind: "room", room, text, ...(wakes && { hop }) };
}
