import { z } from "zod";
import type { Config } from "../../config/config.ts";
import type { Decision } from "../../core/policy/decide.ts";
import { readBody } from "../../core/policy/network/body.ts";
import { parseUrl } from "../../core/policy/network/target.ts";
import { refuse } from "../../core/policy/rule.ts";
import { readScopeValue } from "../../core/policy/scope.ts";
import { WARDEN } from "../../core/sandbox/layout.ts";
import { REDACTED } from "../../core/secrets/redactor.ts";
import type { Action } from "../../core/types/action.ts";
import type { Entry } from "../../core/types/entry.ts";
import type { Policy } from "../../core/types/policy.ts";
import type { Body } from "../../core/types/request.ts";
import type { Scope } from "../../core/types/scope.ts";
import type { Trigger } from "../../core/types/trigger.ts";
import type { Turn } from "../../core/types/turn.ts";
import { recordOps } from "../../engine/record/sql.ts";
import { linkOf } from "../../engine/turns/lineage.ts";
import { turnOps } from "../../engine/turns/sql.ts";
import { sha256 } from "../../lib/ids.ts";
import { type JsonObject, parseJson, pick } from "../../lib/json.ts";
import { omniAction } from "../../plugins/chats/omni/command/foresee.ts";
import { decide } from "../../plugins/rulebook.ts";
import { MCP_FEATURES } from "../../plugins/tools/mcp-methods.ts";
import { isListed } from "../../plugins/tools/model/rules.ts";
import { roomAction } from "../../plugins/tools/peers/foresee.ts";
import type { Store } from "../../store/store.ts";
import { Judge } from "../explain/judge.ts";
import type { Outcome } from "../test/config.ts";

const PAGE = 1000;
const DECIDED = ["action", "refusal", "held"];

/** A recorded action of the agent's, put to `decide` again under the config as it is now. */
export interface Replayed {
  turn: Turn;
  scope: Scope;
  entry: Entry;
  was: Outcome;
  now: Decision;
  /** False when the record clipped or redacted part of it. */
  isExact: boolean;
  /** What the server answered, for a request that left. */
  status?: number;
}

const texts = z.array(z.string());
const recorded = z.discriminatedUnion("action", [
  z.object({
    action: z.literal("exec"),
    file: z.string(),
    caller: z.string(),
    argv: texts,
    path: z.string().optional(),
    variables: texts.default([]),
  }),
  z.object({
    action: z.literal("request"),
    method: z.string(),
    url: z.string(),
    headers: texts.default([]),
    body: z
      .object({ sha256: z.string(), text: z.string(), type: z.string(), encoding: z.string() })
      .partial()
      .optional(),
  }),
  z.looseObject({ action: z.literal("mcp"), server: z.string(), args: z.record(z.string(), z.json()) }),
  z.object({ action: z.literal("omni"), argv: texts }),
  z.object({
    action: z.literal("peer"),
    what: z.enum(["message", "task", "file"]),
    to: z.string(),
    text: z.string(),
    hop: z.number(),
  }),
  z.object({ action: z.literal("room"), room: z.string(), text: z.string().optional() }),
  z.object({ action: z.literal("task") }),
]);

/** One turn's actions in order, so that `max` runs out where it would have. */
export async function replayTurn(
  store: Store,
  config: Config,
  trigger: Trigger,
  turn: Turn,
): Promise<Replayed[]> {
  const scope = await scopeNow(store, trigger, turn);
  const judge = new Judge(config, trigger, scope);
  const replayed: Replayed[] = [];
  const unanswered = new Map<string, Replayed>();
  const then = trigger.omni && (await store.run(turnOps.turn, turn.id)).policy;
  for await (const entry of agentEntries(store, turn.id)) {
    const { kind, data } = entry;
    const request = JSON.stringify([data.method, data.url]);
    const asked = kind === "response" ? unanswered.get(request) : undefined;
    if (asked && typeof data.status === "number") asked.status = data.status;
    if (!DECIDED.includes(kind) || data.routine || data.code === "turn_over") continue;
    if (data.action === "unfit" && typeof data.blocked === "string")
      replayed.push({
        turn,
        scope,
        entry,
        was: "refuse",
        now: decideTool(judge.policy, data.blocked),
        isExact: true,
      });
    const read = actionOf(data, judge, turn);
    if (!read) continue;
    // Omni's own answer turned this one away, and no rule had a say.
    if (
      kind === "refusal" &&
      then &&
      read.action.kind === "omni" &&
      decide(then, read.action).kind === "allow"
    )
      continue;
    const was = outcomeOf(entry);
    const one = { turn, scope, entry, was, now: judge.decide(read.action), isExact: read.isExact };
    replayed.push(one);
    if (kind === "action") unanswered.set(request, one);
  }
  return replayed;
}

/** For a call to one of the CLI's tools that the model broker took out. */
function decideTool({ model }: Policy, tool: string): Decision {
  return model && isListed(model.rules.tools, tool)
    ? { kind: "allow", rule: { id: "tools", text: "allow.tools" } }
    : refuse("tool_not_allowed", "The trigger does not allow this tool.");
}

function outcomeOf({ kind, data }: Entry): Outcome {
  if (kind === "held") return data.would_ask === true ? "ask" : "allow";
  if (kind === "action") return data.grant === undefined ? "allow" : "ask";
  return data.code === "not_granted" || data.code === "too_large_to_ask" ? "ask" : "refuse";
}

/** Leaves out what ran under another policy: lookups, the checkout, the agent's launch and MCP servers. */
async function* agentEntries(store: Store, chain: string): AsyncGenerator<Entry> {
  let hasStarted = false;
  for (let after = 0; ;) {
    const page = await store.run(recordOps.entriesOf, { chain, after, limit: PAGE });
    for (const entry of page) {
      const { by, caller, rule, rule_id: id } = entry.data;
      if (typeof by === "string" && by.startsWith("mcp_servers.")) continue;
      if (hasStarted && rule !== "the agent itself") yield entry;
      hasStarted ||= caller === WARDEN && rule !== "the checkout's git" && id !== "restore";
    }
    if (page.length < PAGE) return;
    after = page.at(-1)?.seq ?? after;
  }
}

/** A scope value that the config has gained since is pinned from the stored event. */
async function scopeNow(store: Store, trigger: Trigger, turn: Turn): Promise<Scope> {
  const added = trigger.scope.filter(({ name }) => !Object.hasOwn(turn.scope, name));
  const payload =
    added.length > 0 ? parseJson((await store.run(turnOps.payloadOf, turn.id)) ?? "") : undefined;
  if (!payload?.ok) return turn.scope;
  const scope = { ...turn.scope };
  for (const field of added) {
    const value = readScopeValue(field, pick(payload.value, field.from));
    if (value.ok && value.value !== undefined) scope[field.name] = value.value;
  }
  return scope;
}

function actionOf(
  data: JsonObject,
  judge: Judge,
  turn: Turn,
): { action: Action; isExact: boolean } | undefined {
  const read = recorded.safeParse(data).data;
  const isWhole = (value: unknown): boolean =>
    ![REDACTED, '…"'].some((mark) => JSON.stringify(value).includes(mark));
  switch (read?.action) {
    case undefined:
      return undefined;
    case "exec":
      return { action: { kind: "exec", ...read, path: read.path ?? read.file }, isExact: isWhole(read) };
    case "omni":
      return { action: omniAction(judge.policy, read.argv), isExact: isWhole(read) };
    // No rule looks at the text of these three.
    case "peer":
      return { action: { kind: "peer", ...read }, isExact: true };
    case "room":
      return {
        action: roomAction(judge.config, judge.trigger, read.room, read.text, linkOf(turn).hop + 1),
        isExact: true,
      };
    case "task":
      return { action: { kind: "task" }, isExact: true };
    case "mcp": {
      const feature = MCP_FEATURES.find((one) => typeof read[one] === "string") ?? "tool";
      const { server, args } = read;
      const action = { kind: "mcp", server, feature, name: String(read[feature]), args } as const;
      return { action, isExact: isWhole(action) };
    }
    case "request": {
      const { method, url, headers: headerNames, body: content } = read;
      const target = parseUrl(url);
      if (!target.ok) return undefined;
      const { text, type, encoding } = content ?? {};
      // The record keeps no text of a binary body, and nothing of one that was streamed.
      const isUnkept =
        text === undefined && (content !== undefined || headerNames.includes("transfer-encoding"));
      const body: Body = isUnkept ? { kind: "opaque" } : readBody(Buffer.from(text ?? ""), type, encoding);
      return {
        action: { kind: "request", method, target: target.value, headerNames, body },
        isExact: isWhole([url, headerNames]) && (text === undefined || sha256(text) === content?.sha256),
      };
    }
  }
}
