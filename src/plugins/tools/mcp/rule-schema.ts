import { z } from "zod";
import { filledText, shape } from "../../../config/schema/fields.ts";

const NO_SAMPLING =
  "Sampling is not offered: the server would write prompts to your model and read the answers, outside the turn's rules. " +
  "Remove this. A server that needs a model can have its own key and network rule.";

/** What a rule under `allow.mcp` has, beside the keys of every rule. */
export const mcpRuleKeys = {
  tool: filledText.optional().describe("A tool's exact name."),
  resource: filledText.optional().describe("A resource's URI. A final /** is whatever lies under it."),
  prompt: filledText.optional().describe("A prompt's exact name."),
  args: z.record(z.string(), shape).optional().describe('The only arguments. "*" is any value, or none.'),
  sampling: z
    .unknown()
    .refine(() => false, NO_SAMPLING)
    .optional()
    .describe("Not offered."),
};
