import { EXIT } from "../../../../lib/errors.ts";
import { OmniApiError } from "./api.ts";
import { flagOf, type Invocation, type ParsedArgv, parseOmniArgv } from "./argv.ts";
import type { Handler } from "./call.ts";
import type { ServedName } from "./commands.ts";
import type { OmniAction, OmniContext, OmniPin, OmniResult } from "./context.ts";
import { decideParsed } from "./decide.ts";
import { CommandFailure } from "./failure.ts";
import { film, imagine, music, speak } from "./handlers/generate.ts";
import { listen, see } from "./handlers/perceive.ts";
import * as read from "./handlers/read.ts";
import { send } from "./handlers/send.ts";
import { done, react, say, turnsClose, where } from "./handlers/verbs.ts";
import { heldOmniCommand } from "./held.ts";
import { omniHelp } from "./help.ts";
import { failure, type Output, plain } from "./output.ts";
import { notFound, OwnChat } from "./own-chat.ts";
import { isUuid } from "./records.ts";

const HANDLERS: Record<ServedName, Handler> = {
  say,
  react,
  done,
  history: read.history,
  where,
  speak,
  imagine,
  film,
  music,
  see,
  listen,
  send,
  "chats get": read.chatsGet,
  "chats messages": read.chatsMessages,
  "messages get": read.messagesGet,
  "messages search": read.messagesSearch,
  "events get": read.eventsGet,
  "turns get": read.turnsGet,
  "turns list": read.turnsList,
  "turns close": turnsClose,
};

/** Runs `omni ARGV` for one turn. It rejects only when one of the host's own callbacks does. */
export async function runOmniCommand(argv: readonly string[], context: OmniContext): Promise<OmniResult> {
  const parsed = parseOmniArgv(argv);
  const decision = decideParsed(context.policy, parsed);
  const action: OmniAction = { kind: "omni", argv, command: decision.command, writes: decision.writes };
  const format = parsed.json || context.json ? "json" : "human";
  const failed = (message: string, exitCode: number, details?: unknown): OmniResult => ({
    exitCode,
    stdout: "",
    stderr: failure(message, details)[format],
  });

  if (!decision.allowed) {
    const refusal = `${decision.reason} ${decision.instead}`;
    await context.authorize({ ...action, refusal });
    return failed(refusal, parsed.kind === "malformed" ? EXIT.failure : EXIT.refused);
  }
  try {
    if (parsed.kind === "command") checkPin(parsed.invocation, context.pin);
    const verdict = await context.authorize(action);
    if (!verdict.allowed && !verdict.held) return failed(verdict.reason, EXIT.refused);
    return {
      exitCode: EXIT.ok,
      stdout: (await perform(parsed, context, !verdict.allowed))[format],
      stderr: "",
    };
  } catch (error) {
    if (error instanceof OmniApiError) return failed(error.message, EXIT.failure);
    if (!(error instanceof CommandFailure)) throw error;
    const { exitCode = EXIT.failure, details, refusal } = error.extra;
    if (refusal !== undefined) await context.authorize({ ...action, writes: false, refusal });
    return failed(error.message, exitCode, details);
  }
}

async function perform(parsed: ParsedArgv, context: OmniContext, held: boolean): Promise<Output> {
  if (parsed.kind === "help") return plain(omniHelp(context.policy, parsed.topic));
  if (parsed.kind !== "command") return plain("omni, as served by Bulkhead");
  const { invocation } = parsed;
  const chat = new OwnChat(context);
  for (const id of chatIdsOf(invocation)) if (!(await chat.isNamedBy(id))) throw noSuchChat(invocation, id);
  return (held ? heldOmniCommand : HANDLERS[invocation.name])({ ...invocation, context, chat });
}

/** Refuses what needs no look-up, so that it is recorded once, as refused. A UUID may be this chat's. */
export function checkPin(invocation: Invocation, pin: OmniPin): void {
  const instance = flagOf(invocation, "instance");
  if (instance !== undefined && instance.toLowerCase() !== pin.instance.toLowerCase()) {
    throw notFound("Instance", instance);
  }
  const other = chatIdsOf(invocation).find((id) => id !== pin.chat && !isUuid(id));
  if (other !== undefined) throw noSuchChat(invocation, other);
}

function chatIdsOf(invocation: Invocation): string[] {
  const flags = ["chat", "to", "from-chat"].flatMap((name) => flagOf(invocation, name) ?? []);
  return invocation.name.startsWith("chats ") ? [...invocation.args, ...flags] : flags;
}

function noSuchChat({ name }: Invocation, id: string): CommandFailure {
  // The real `chats get` exits with 3 for an unknown UUID, and with 1 for anything else.
  return notFound("Chat", id, name === "chats get" && isUuid(id) ? 3 : EXIT.failure);
}
