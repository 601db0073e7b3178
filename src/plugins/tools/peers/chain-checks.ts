// Faults of a receiver that show only beside the triggers that can begin its chains.
import type { ConfigContext } from "../../../config/context.ts";
import type { Trigger } from "../../../core/types/trigger.ts";
import { list } from "../../../lib/text.ts";
import { agentsServed } from "./chain-audience.ts";

export function checkChains(context: ConfigContext, all: readonly Trigger[]): void {
  for (const receiver of all.filter(({ peer }) => peer)) {
    checkOneConversation(context, receiver, all);
  }
}

function checkOneConversation({ problems }: ConfigContext, receiver: Trigger, all: readonly Trigger[]): void {
  const { driver } = receiver.agent;
  if (!driver.external || receiver.audience.declared !== undefined) return;
  const agents = agentsServed(receiver, all);
  if (agents.length > 1)
    problems.error(
      ["triggers", receiver.name, "peer"],
      `An ${driver.title} agent has one conversation, in which the chains of these agents would cross: ${list(agents)}. To accept that, give this trigger \`audience: everyone\`.`,
    );
}
