import type { Trigger } from "../config/config.ts";
import { type Json, parseJson } from "../lib/json.ts";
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
  /** The bytes that the payload was read from, if it was. */
  raw?: Buffer;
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
    payload: payloadText(payload, event.raw),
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

/** Parsing rounds numbers of 16 digits and more. The sender's own bytes keep them. */
function payloadText(payload: Json, raw: Buffer | undefined): string {
  const text = JSON.stringify(payload);
  const original = raw && /\d{16}|e\+\d/.test(text) ? parseJson(raw) : undefined;
  return raw && original?.ok && JSON.stringify(original.value) === text ? raw.toString() : text;
}
