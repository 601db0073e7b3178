import { describeOmni } from "../../plugins/chats/omni/policy.ts";
import { describeMcpRule } from "../../plugins/tools/mcp/policy.ts";
import { describePeers } from "../../plugins/tools/peers/policy.ts";
import { describeShares } from "../../plugins/tools/shares/policy.ts";
import type { Rules } from "../types/policy.ts";
import { describeNetworkRule } from "./network/request.ts";

/** A policy in plain words, for the agent's instructions and for `check`. Empty sections are left out. */
export function describeRules(rules: Rules): { title: string; items: string[] }[] {
  const sections = [
    { title: "use these tools", items: rules.tools.length > 0 ? [rules.tools.join(", ")] : [] },
    {
      title: "run these programs",
      items: rules.commands.map(
        ({ text, ask }) => `\`${text}\`${ask ? " (waits for a person's approval)" : ""}`,
      ),
    },
    {
      title: "send these requests",
      items: rules.network.map(
        (rule) => describeNetworkRule(rule) + (rule.secret ? `, logged in with ${rule.secret.name}` : ""),
      ),
    },
    { title: "make these MCP calls", items: rules.mcp.map(describeMcpRule) },
    describeOmni(rules),
    ...describePeers(rules),
    ...describeShares(rules),
  ];
  return sections.filter(({ items }) => items.length > 0);
}

export function briefing(rules: Rules): string {
  const sections = describeRules(rules).map(
    ({ title, items }) => `You may ${title}:\n${items.map((item) => `- ${item}`).join("\n")}`,
  );
  if (sections.length === 0) return "You run in a Bulkhead sandbox, and can only read your prompt and reply.";
  return [
    "You run in a Bulkhead sandbox. Whatever is not listed here is refused and recorded, so do not look for a way round a refusal: say what you could not do. " +
      "In a rule, * is one argument or path segment, and ** is any rest. Logins are added for you; the tokens in your environment are decoys.",
    ...sections,
  ].join("\n\n");
}
