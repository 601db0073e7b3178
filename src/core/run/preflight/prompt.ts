import { sha256 } from "../../../lib/ids.ts";
import type { RunningTurn } from "../part.ts";
import { composePrompt } from "../prompt.ts";

/** The instructions and the prompt, the same each time that the turn is claimed, so a grant can bind them. */
export function promptOf({ trigger: { agent, prompt: template }, turn, input }: RunningTurn): string {
  const prompt = composePrompt({
    ...input,
    template,
    scope: turn.scope,
    appendPayload: Boolean(agent.driver.cli ?? agent.driver.external),
    hasEventFile: !agent.driver.external,
    // The id is drawn after the event has arrived, so its sender cannot know this.
    nonce: sha256(turn.id).slice(0, 12),
  });
  return [agent.instructions?.text.trim(), prompt].filter(Boolean).join("\n\n");
}
