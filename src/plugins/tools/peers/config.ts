import type { ConfigContext } from "../../../config/context.ts";
import type { Path } from "../../../config/problems.ts";
import { builtInRule, ruleAt } from "../../../config/rules.ts";
import type { TriggerInput } from "../../../config/schema/trigger.ts";
import { WARDEN } from "../../../core/sandbox/layout.ts";
import type { Rules } from "../../../core/types/policy.ts";
import type { Trigger } from "../../../core/types/trigger.ts";
import { list, suggest } from "../../../lib/text.ts";
import { RUNTIMES } from "../../runtimes/index.ts";
import { mcpServersOf } from "../mcp/policy.ts";
import { hasSurfaces, PEER_COMMAND, type PeerRule, type RoomRule } from "./policy.ts";

const DEFAULT_PROMPT = "Another agent has sent you this. Deal with it as your instructions say.\n{{payload}}";

/** Adds the `peer` source, the routes and rooms, and the in-turn command and MCP server that use them. */
export function withPeers(context: ConfigContext, input: TriggerInput, trigger: Trigger): Trigger {
  const { name, agent } = trigger;
  const at = ["triggers", name];
  const rooms = input.allow.rooms.map((given, index): RoomRule => {
    const rule = typeof given === "string" ? { room: given } : given;
    const base = ruleAt(context.problems, [...at, "allow", "rooms", index], rule.room, rule);
    return { ...base, room: rule.room, post: rule.post ?? true };
  });
  const routes = input.allow.peers.flatMap(
    (given, index) => compileRoute(context, [...at, "allow", "peers", index], name, given) ?? [],
  );
  if (input.peer) checkSource(context, at, input, rooms);
  const prompt = trigger.prompt ?? (input.peer && agent.runtime !== "command" ? DEFAULT_PROMPT : undefined);
  if (agent.runtime === "exo") {
    if (routes.length + rooms.length > 0)
      context.problems.error(
        [...at, "allow"],
        "An Exo agent can receive and reply, but not send. Remove `peers` and `rooms`.",
      );
    return { ...trigger, peer: input.peer, prompt };
  }

  const rules: Rules = {
    ...trigger.rules,
    // Every turn has the command, so that a send with no route is refused by name, and reported.
    builtIn: [
      ...trigger.rules.builtIn,
      builtInRule("the bulkhead command", { file: WARDEN, names: [PEER_COMMAND] }),
    ],
    peers: { routes, rooms, receives: (input.peer?.from.length ?? 0) > 0, hops: context.input.chains.hops },
  };
  if (rules.model && hasSurfaces(rules)) {
    const tools = RUNTIMES[agent.runtime].declaredTools(rules.tools, [...mcpServersOf(rules), PEER_COMMAND]);
    rules.model = { ...rules.model, rules: { ...rules.model.rules, tools } };
  }
  return { ...trigger, peer: input.peer, prompt, rules };
}

/** For `check`: what starts a `peer` trigger's turns. */
export function describePeerSource({ peer }: Trigger): string | undefined {
  if (!peer) return undefined;
  const { from, rooms } = peer;
  const sends = from.length > 0 && `for what ${list(from)} ${from.length > 1 ? "send" : "sends"}`;
  return [sends, rooms.length > 0 && `for each post in ${list(rooms)}`].filter(Boolean).join(", and ");
}

function compileRoute(
  context: ConfigContext,
  at: Path,
  sender: string,
  given: TriggerInput["allow"]["peers"][number],
): PeerRule | undefined {
  const rule = typeof given === "string" ? { to: given } : given;
  const { to, deliver = "ask", replies = true } = rule;
  const receiver = triggerInput(context, at, to);
  if (!receiver) return undefined;
  if (receiver.peer?.from.includes(sender))
    return { ...ruleAt(context.problems, at, to, rule), to, deliver, replies };
  context.problems.warn(
    at,
    `"${to}" takes nothing from this trigger, so this rule allows nothing. Add "${sender}" to its \`peer.from\`.`,
  );
  return undefined;
}

function checkSource(context: ConfigContext, at: Path, input: TriggerInput, rooms: RoomRule[]): void {
  const { problems } = context;
  const { from = [], rooms: wakers = [] } = input.peer ?? {};
  // Another source's payload could hold an `origin` of its own making.
  if (input.webhook ?? input.omni)
    problems.error([...at, "peer"], "A trigger has one source. Give `peer` a trigger of its own.");
  if (from.length + wakers.length === 0 && !problems.droppedUnder([...at, "peer"]))
    problems.error([...at, "peer"], "Name the triggers under `from`, or the rooms under `rooms`.");
  from.forEach((sender, index) => triggerInput(context, [...at, "peer", "from", index], sender));
  for (const [index, waker] of wakers.entries()) {
    if (rooms.some(({ room }) => room === waker)) continue;
    const message = `This trigger is not in the room "${waker}". Add it to \`allow.rooms\`.`;
    problems.missing([...at, "allow", "rooms"], [...at, "peer", "rooms", index], message);
  }
  for (const [name, { from: path }] of Object.entries(input.scope)) {
    if (path === undefined || /^((origin|from)\.|(kind|id|room|task\.id)$)/.test(path)) continue;
    problems.warn(
      [...at, "scope", name],
      "The sending agent chooses this value. Bulkhead vouches for origin.NAME, the scope of the chain's first turn.",
    );
  }
}

function triggerInput({ input, problems }: ConfigContext, at: Path, name: string): TriggerInput | undefined {
  if (Object.hasOwn(input.triggers, name)) return input.triggers[name];
  const fix = suggest(name, Object.keys(input.triggers));
  problems.missing(["triggers", name], at, `No trigger is named "${name}". ${fix}`);
  return undefined;
}
