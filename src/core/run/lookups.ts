import { scopeOps } from "../../engine/turns/scope-sql.ts";
import { readUpTo } from "../../lib/bytes.ts";
import { decodeUnicode } from "../../lib/decode.ts";
import { BulkheadError, messageOf } from "../../lib/errors.ts";
import { type Json, parseJson, pick } from "../../lib/json.ts";
import { credentialHeader } from "../egress/headers.ts";
import { Upstream } from "../egress/upstream.ts";
import { parseUrl, urlOf } from "../policy/network/target.ts";
import { NO_RULES } from "../policy/policy.ts";
import { describeScope, readScopeValue } from "../policy/scope.ts";
import { fill } from "../policy/template.ts";
import type { Scope, ScopeValue } from "../types/scope.ts";
import type { Lookup } from "../types/trigger.ts";
import { TurnEnded } from "../types/turn.ts";
import type { TurnContext } from "./context.ts";

const TIMEOUT_MS = 10_000;
const MAX_ANSWER_BYTES = 2 ** 20;

/**
 * Adds the looked-up values to a turn's scope, and binds its policy to them. It runs once the turn
 * is claimed, so a slow answer holds up no intake and cannot reorder a conversation.
 */
export async function withLookups(context: TurnContext): Promise<TurnContext> {
  const { host, trigger, turn, lease, door } = context;
  if (trigger.lookups.length === 0) return context;
  // A retried turn brings the old answers, which may no longer hold.
  const scope: Record<string, ScopeValue> = { ...turn.scope };
  for (const { name } of trigger.lookups) delete scope[name];

  for (const lookup of trigger.lookups) {
    const { name, from } = lookup;
    // An outage is not "no such customer": even an optional value fails the turn.
    const answer = await ask(context, lookup, scope).catch((error: unknown) => {
      throw new BulkheadError("lookup_failed", `The lookup of scope "${name}" failed: ${messageOf(error)}`);
    });
    const value = readScopeValue(lookup, pick(answer, from));
    if (!value.ok)
      throw new TurnEnded(
        "refused",
        `Scope "${name}" comes from ${from} in its lookup, which ${value.reason}.`,
      );
    if (value.value !== undefined) scope[name] = value.value;
    const found = value.value === undefined ? `no ${name}` : describeScope({ [name]: value.value });
    const data = { name, value: value.value ?? null };
    door.recorder.add({ kind: "lookup", summary: `The lookup gave ${found}`, data });
  }
  await door.recorder.flush();
  await host.store.run(scopeOps.completeScope, { lease, scope });
  return { ...context, turn: { ...turn, scope }, door: door.phase(trigger.rules, scope) };
}

/** Null when there is nobody to ask about, or the service knows nobody of that name. */
async function ask(
  { host, trigger, door, signal }: TurnContext,
  lookup: Lookup,
  scope: Scope,
): Promise<Json> {
  const own = door.phase({ ...NO_RULES, network: [lookup.rule] }, { ...scope });
  const url = fill(lookup.url, scope, encodeURIComponent);
  if (url === undefined || own.policy.network.length === 0) return null;
  const parsed = parseUrl(url);
  if (!parsed.ok) throw new Error(`${parsed.reason}.`);
  const [method, target] = ["GET", parsed.value];
  const verdict = await own.authorize({
    kind: "request",
    method,
    target,
    headerNames: [],
    body: { kind: "none" },
  });
  if (verdict.kind === "refuse") throw new Error(verdict.reason);

  const { secret, exactHost } = verdict.rule;
  const login =
    secret &&
    credentialHeader(
      secret,
      await host.credentials.value(trigger.secrets.get(secret.name) ?? { id: secret.name }),
      target,
    );
  const upstream = new Upstream(host.dialer);
  const timeout = AbortSignal.timeout(TIMEOUT_MS);
  try {
    const answer = await upstream.forward({
      ...{ method, target, exactHost, body: Buffer.alloc(0), signal: AbortSignal.any([signal, timeout]) },
      headers: {
        accept: "application/json",
        "user-agent": "bulkhead",
        ...(login && { [login[0]]: login[1] }),
      },
    });
    const status = answer.statusCode ?? 0;
    const data = { method, url: urlOf(target), status };
    door.recorder.add({ kind: "response", summary: `${status} from ${target.host}`, data });
    if (status === 404) return null;
    if (status !== 200) throw new Error(`${target.host} answered ${status}, not 200 or 404.`);
    return host.vault.redactor.ofTurn(trigger, target).value(await readJson(answer));
  } catch (error) {
    throw timeout.aborted ? new Error(`${target.host} did not answer within 10s.`) : error;
  } finally {
    upstream.close();
  }
}

async function readJson(answer: AsyncIterable<Buffer>): Promise<Json> {
  const bytes = await readUpTo(answer, MAX_ANSWER_BYTES);
  if (!bytes) throw new Error("its answer is over 1 MiB.");
  const text = decodeUnicode(bytes);
  const json = text.ok ? parseJson(text.value) : text;
  if (!json.ok) throw new Error(`its answer ${json.reason}.`);
  return json.value;
}
