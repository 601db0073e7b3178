import { posix } from "node:path";
import type { Config } from "../../../config/config.ts";
import { pinScope } from "../../../core/policy/scope.ts";
import { firstMismatch } from "../../../core/policy/when.ts";
import type { Scope } from "../../../core/types/scope.ts";
import type { Trigger } from "../../../core/types/trigger.ts";
import { UsageError } from "../../../lib/errors.ts";
import type { JsonObject } from "../../../lib/json.ts";
import { list, quote } from "../../../lib/text.ts";
import { type CallName, CALLS } from "./calls.ts";
import { readWords } from "./command.ts";
import type { RoomAction, SendAction, TaskAction } from "./policy.ts";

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

/** The parts of the receiver's event that follow from the call and the sender's scope. */
export const FORESEEN = /^(kind|text|from\.(trigger|agent)|origin\..*|task\.title)$/;

export function eventOf(trigger: Trigger, scope: Scope, { what, text, title }: SendAction): JsonObject {
  return {
    kind: what,
    text,
    origin: scope,
    from: { trigger: trigger.name, agent: trigger.agent.name },
    ...(what === "task" && title !== undefined && { task: { title }, text: text || title }),
  };
}

export function declineOf({ when, scope }: Trigger, event: JsonObject): string | undefined {
  const pinned = pinScope(scope, event);
  return firstMismatch(when, event) ?? (pinned.ok ? undefined : pinned.reason);
}

export function peerAction(
  config: Config,
  trigger: Trigger,
  { name, args }: PeerCall,
  hop: number,
): SendAction | RoomAction | TaskAction {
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
      return roomAction(config, trigger, word("room"), given("text"), hop);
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
  config: Config,
  trigger: Trigger,
  room: string,
  text: string | undefined,
  hop: number,
): RoomAction {
  const wakes = [...config.triggers.values()].some(
    ({ name, peer }) => name !== trigger.name && peer?.rooms.includes(room),
  );
  return { kind: "room", room, text, ...(wakes && { hop }) };
}
