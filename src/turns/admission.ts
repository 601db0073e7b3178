import type { Trigger } from "../config/config.ts";
import { type Json, writeJson } from "../lib/json.ts";
import { fail, ok, type Result } from "../lib/result.ts";
import { pinScope, type Scope } from "../policy/scope.ts";
import { fill } from "../policy/template.ts";
import type { Redactor } from "../secrets/redactor.ts";
import type { NewTurn } from "../store/ops/lifecycle.ts";
import type { Origin } from "./turn.ts";

/** An index of PostgreSQL takes about 2,700 bytes, with the trigger's name. SQLite's data may move there. */
const MAX_CONVERSATION_BYTES = 2048;

export interface IncomingEvent {
  origin: Origin;
  payload: Json;
  prompt?: string;
  /** Values that the source itself vouches for. */
  scope?: Scope;
}

/** Pins an event's scope and conversation. It fails when either does not fit. */
export function planTurn(trigger: Trigger, event: IncomingEvent, redactor: Redactor): Result<NewTurn> {
  const payload = redactor.value(event.payload);
  const pinned = pinScope(trigger.scope, payload);
  if (!pinned.ok) return pinned;
  const scope = { ...pinned.value, ...event.scope };
  const conversation = conversationOf(trigger.conversation, scope);
  const bytes = Buffer.byteLength(conversation ?? "");
  if (bytes > MAX_CONVERSATION_BYTES)
    return fail(
      `The conversation's name has ${bytes} bytes, and the limit is ${MAX_CONVERSATION_BYTES}. Build \`conversation\` from fewer or shorter scope values.`,
    );
  return ok({
    trigger: trigger.name,
    agent: trigger.agent.name,
    conversation,
    scope,
    origin: { ...redactor.value(event.origin), ...(trigger.dryRun && { dry_run: true }) },
    payload: writeJson(payload),
    prompt: event.prompt === undefined ? null : redactor.text(event.prompt),
  });
}

/** A turn whose conversation needs a value that it lacks belongs to none. */
export function conversationOf(template: string | undefined, scope: Scope): string | null {
  if (template === undefined) return null;
  // Under "{{a}}-{{b}}", the pairs (x-y, z) and (x, y-z) must not meet. So of several values, each is quoted.
  const several = template.indexOf("{{") !== template.lastIndexOf("{{");
  return fill(template, scope, several ? (value) => JSON.stringify(value) : String) ?? null;
}
