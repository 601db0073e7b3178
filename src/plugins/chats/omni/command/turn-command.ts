import { setTimeout as sleep } from "node:timers/promises";
import { wasHeld } from "../../../../core/door/dry-run.ts";
import { decide } from "../../../../core/policy/decide.ts";
import { parseUrl } from "../../../../core/policy/network/target.ts";
import type { TurnContext } from "../../../../core/run/context.ts";
import type { CommandHandler } from "../../../../core/sandbox/commands.ts";
import type { RequestAction } from "../../../../core/types/request.ts";
import { outboxOps } from "../../../../engine/outbox/sql.ts";
import type { OmniSettings } from "../config.ts";
import { conversationOfChat, replyKind } from "../source/letters.ts";
import { chatOps } from "../sql.ts";
import { createOmniApi } from "./api.ts";
import type { OmniPolicy } from "./commands.ts";
import type { OmniPin } from "./context.ts";
import { MAX_FILE_BYTES } from "./files.ts";
import { runOmniCommand } from "./run.ts";

const EARLIER_REPLY_WAIT_MS = 15_000;

/** Puts the `omni` command behind a turn's door. */
export function omniCommand(
  context: TurnContext,
  settings: OmniSettings,
  pin: OmniPin,
  policy: OmniPolicy,
): CommandHandler {
  const { host, trigger, turn, lease, door, signal } = context;
  const { store, vault } = host;
  const origin = parseUrl(settings.api);
  const { instance, chat, turnId } = pin;
  const api = createOmniApi({ url: settings.api, key: vault.get(settings.key) }, host.http);
  let earlierReplies: Promise<void> | undefined;
  let isAnswered = turn.origin.source !== "omni"; // a turn from `bulkhead run` owes no reply

  return async (call) => {
    const redactor = vault.redactor.ofTurn(trigger);
    const result = await runOmniCommand(redactor.value(call.args), {
      ...{ pin, policy, api, signal, json: trigger.env.OMNI_FORMAT === "json" },
      async authorize(action) {
        if (action.writes && action.refusal === undefined)
          await (earlierReplies ??= afterEarlierReplies(context, pin));
        const verdict = await door.authorize(action);
        return verdict.kind === "allow"
          ? { allowed: true }
          : { allowed: false, reason: verdict.reason, held: wasHeld(verdict) };
      },
      readFile: async (path) => redactor.scrubber().whole(await call.readFile(path, MAX_FILE_BYTES + 1)),
      writeFile: (path, bytes) => call.writeFile(path, bytes),
      allowsUrl: (url) => allowsUrl(context, url),
      async onAnswered() {
        if (!isAnswered) await store.run(chatOps.markAnswered, { lease, instance, chat });
        isAnswered = true;
      },
      async onClosed() {
        if (turnId !== undefined)
          await store.run(chatOps.noteOmniTurn, {
            trigger: trigger.name,
            instance,
            chat,
            turnId,
            isClosed: true,
          });
      },
    });
    return vault.redactor.ofTurn(trigger, origin.ok ? origin.value : undefined).value(result);
  };
}

/** `omni say` goes by the API, and could overtake the last turn's reply, which goes by NATS. */
async function afterEarlierReplies({ host, trigger, signal }: TurnContext, pin: OmniPin): Promise<void> {
  const lane = { kind: replyKind(trigger.name), lane: conversationOfChat(pin) };
  const deadline = performance.now() + EARLIER_REPLY_WAIT_MS;
  while (
    !(await host.store.run(outboxOps.laneIsEmpty, lane)) &&
    !signal.aborted &&
    performance.now() < deadline
  )
    await sleep(50);
}

/** Omni will fetch it, so it counts as the turn's own GET, with the same check of its address. */
async function allowsUrl({ host, door }: TurnContext, url: string): Promise<boolean> {
  const target = parseUrl(url);
  if (!target.ok) return false;
  const request: RequestAction = {
    kind: "request",
    method: "GET",
    target: target.value,
    headerNames: [],
    body: { kind: "none" },
  };
  // A miss is recorded once, as the `omni` command's.
  if (decide(door.policy, request).kind !== "allow") return false;
  const verdict = await door.authorize(request);
  if (verdict.kind !== "allow") return false;
  const socket = await host.dialer.dial(target.value, verdict.rule.exactHost).catch(() => undefined);
  socket?.destroy();
  return socket !== undefined;
}
