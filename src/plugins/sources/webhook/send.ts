import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Scheme, Schemes, Signing } from "../../../contracts/scheme.ts";
import { ID_RULE, isDeliveryId } from "../../../core/verify/event.ts";
import { BulkheadError, codeOf, messageOf, UsageError } from "../../../lib/errors.ts";
import { inertLine, quote } from "../../../lib/text.ts";
import { buildBody } from "./envelope.ts";
import { post } from "./post.ts";
import { checkSigningSecret, schemeNamed } from "./settings.ts";

const MAX_ATTEMPTS = 6;
const FIRST_WAIT_MS = 500;
const MAX_WAIT_MS = 60_000;

export interface SendInput {
  url: string;
  schemes: Schemes;
  scheme: string;
  secret: string;
  /** Default: a random one. */
  id?: string | undefined;
  claims: Record<string, string>;
  payload: Buffer;
  onRetry?: ((retry: Retry) => void) | undefined;
}

/** `attempt` is the one that failed. `reason` is one line, safe for a terminal. */
export type Retry = { attempt: number; reason: string; waitMs: number };
export type Sent = { status: number; body: string; attempts: number; id: string };
export type Timing = { now: () => number; sleep: (ms: number) => Promise<void>; timeoutMs: number };

/** The headers that make `body` a delivery of the given scheme. */
export function signDelivery(scheme: Scheme, signing: Signing): Record<string, string> {
  const problem = checkSigningSecret(scheme, signing.settings, signing.secret);
  if (problem !== undefined) throw new UsageError(problem);
  if (!isDeliveryId(signing.id))
    throw new UsageError(`${quote(signing.id)} cannot be a delivery id. Use ${ID_RULE}.`);
  return scheme.sign(signing);
}

/**
 * Signs and posts, and returns the last answer whatever its status. Every attempt has the same id and
 * body, so one whose answer was lost starts no second turn. Throws if the last attempt got no answer.
 */
export async function sendDelivery(
  input: SendInput,
  timing: Timing = { now: Date.now, sleep, timeoutMs: 30_000 },
): Promise<Sent> {
  const { secret, id = randomUUID() } = input;
  const url = readUrl(input.url);
  const scheme = schemeNamed(input.schemes, input.scheme);
  const own = scheme.settingsToSend?.(secret, Object.keys(input.claims).length > 0);
  if (own?.ok === false) throw new UsageError(own.reason);
  const settings = { ...own?.value, scheme: input.scheme };
  const body = buildBody(input.claims, input.payload);

  for (let attempt = 1; ; attempt++) {
    const headers = signDelivery(scheme, { settings, secret, id, nowMs: timing.now(), body });
    const isLast = attempt === MAX_ATTEMPTS;
    let waitMs = FIRST_WAIT_MS * 2 ** (attempt - 1);
    let reason: string;
    try {
      const { status, body: text, retryAfter } = await post(url, headers, body, timing.timeoutMs);
      if (isLast || (status !== 429 && status < 500)) return { status, body: text, attempts: attempt, id };
      reason = `HTTP ${status}`;
      waitMs = Math.min(Math.max(waitMs, retryAfterMs(retryAfter, timing.now())), MAX_WAIT_MS);
    } catch (error) {
      // A refusal on each of several addresses comes as one error with a code and no message.
      reason = inertLine(messageOf(error).trim() || (codeOf(error) ?? "the connection failed"));
      if (/CERT|SIGNATURE|ERR_SSL|EPROTO/.test(codeOf(error) ?? "")) {
        throw new BulkheadError(
          "send_failed",
          `TLS to ${url.origin} failed: ${reason}. Check that the port speaks HTTPS; for a private CA, set NODE_EXTRA_CA_CERTS.`,
        );
      }
      if (isLast) {
        throw new BulkheadError(
          "send_failed",
          `${url.origin} did not answer in ${attempt} attempts: ${reason}. Check the URL and that the host is running, then send again with --id ${id}.`,
        );
      }
    }
    input.onRetry?.({ attempt, reason, waitMs });
    await timing.sleep(waitMs);
  }
}

/** The URL is never quoted: it may hold a password or a token. */
function readUrl(text: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url?.protocol === "http:" || url?.protocol === "https:") return url;
  throw new UsageError(
    "The URL is not an http or https one. Write it like https://bulkhead.example/hooks/TRIGGER.",
  );
}

/** Retry-After is seconds or a date. Anything else asks for no wait. */
function retryAfterMs(header: string | undefined, nowMs: number): number {
  if (header === undefined) return 0;
  return /^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - nowMs || 0;
}
