import { z } from "zod";
import { readOnly, ruleKeys } from "../../../config/schema/allow.ts";
import { block, filledText, shape } from "../../../config/schema/fields.ts";

declare module "../../../config/schema/allow.ts" {
  interface AllowInput {
    mcp: z.output<typeof mcpRulesSchema>;
  }
}

const NO_SAMPLING =
  "Sampling is not offered: the server would write prompts to your model and read the answers, outside the turn's rules. " +
  "Remove this. A server that needs a model can have its own key and network rule.";

const rule = block({
  tool: filledText.optional().describe("A tool's exact name."),
  resource: filledText.optional().describe("A resource's URI. A final /** is whatever lies under it."),
  prompt: filledText.optional().describe("A prompt's exact name."),
  args: z.record(z.string(), shape).optional().describe('The only arguments. "*" is any value, or none.'),
  sampling: z
    .unknown()
    .refine(() => false, NO_SAMPLING)
    .optional()
    .describe("Not offered."),
  read_only: readOnly,
  ...ruleKeys,
});

export const mcpRulesSchema = z
  .record(z.string(), z.array(z.union([filledText, rule])))
  .default({})
  .describe("By MCP server: the tools, resources and prompts that may be used.");

export type McpRuleInput = z.output<typeof rule>;
