import { z } from "zod";
import type { JsonObject } from "../../../lib/json.ts";
import { fail, ok } from "../../../lib/result.ts";
import { clip, quote, suggest } from "../../../lib/text.ts";
import type { Endpoint } from "../mcp-endpoint.ts";
import { type CallName, CALLS, makeCall } from "./calls.ts";
import type { PeerTurn } from "./turn.ts";

/** The surfaces as an MCP server, for an agent that has no shell. */
export function peerEndpoint(context: PeerTurn): Endpoint {
  const { door } = context;
  const names = Object.keys(CALLS) as CallName[];
  const useful = names.filter((name) => door.policy.peers && CALLS[name].isUseful(door.policy.peers));
  const tools = useful.map((name) => ({
    name,
    description: CALLS[name].description,
    inputSchema: z.toJSONSchema(CALLS[name].input, { io: "input" }) as JsonObject,
  }));
  return {
    features: ["tool"],
    list: () => Promise.resolve(ok(tools)),
    async use(feature, wanted, args, signal) {
      const name = feature === "tool" ? names.find((one) => one === wanted) : undefined;
      if (!name) {
        const reason = `There is no ${feature} ${quote(wanted)}. ${suggest(clip(wanted, 64), useful)}`;
        return fail(await door.turnAway(`bulkhead: ${clip(wanted, 64)}`, "tool_not_allowed", reason));
      }
      const answer = await makeCall(context, name, args, signal);
      return answer.ok ? ok({ content: [{ type: "text", text: JSON.stringify(answer.value) }] }) : answer;
    },
  };
}
