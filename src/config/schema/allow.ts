import { z } from "zod";
import { TOOL_NAMES } from "../../core/types/policy.ts";
import type { Path } from "../problems.ts";
import {
  block,
  count,
  filledText,
  type InputOf,
  labels,
  oneOrMany,
  secretForm,
  shape,
  text,
  variableName,
} from "./fields.ts";

/** The keys that every kind of rule has. */
export const ruleKeys = {
  max: count().optional().describe("How often a turn may use this rule."),
  ask: z.boolean().optional().describe("Each use waits until a person approves that exact action."),
};

export const label = labels.describe(
  "What a turn takes on by using this. `[]` says that it gives nothing private.",
);

export const accepts = labels.describe("The labels with which a turn may still use this.");

export const readOnly = z
  .literal(true)
  .optional()
  .describe("It changes nothing, so a dry run lets it through.");

export const required = z
  .boolean()
  .optional()
  .describe("A turn in which no use of this rule succeeds has failed.");

const commandRule = block({
  run: filledText.describe(
    "A program and its arguments: * is one argument that is not an option, ** is any rest.",
  ),
  without: z
    .array(z.string().regex(/^--?\w[\w-]*$/, "Write one option, like -o or --output."))
    .optional()
    .describe("Options that this rule does not cover, in any spelling."),
  pattern: filledText
    .optional()
    .describe("A regular expression that the argument at the rule's first * must match whole."),
  ...ruleKeys,
});

const networkRule = block({
  request: filledText.describe("A method and a URL: * is one segment, ** is any rest."),
  secret: variableName.optional().describe("One of the trigger's secrets, which the broker adds."),
  as: secretForm,
  query: z.record(z.string(), oneOrMany(text)).optional().describe('The only query keys. "*" is any value.'),
  json: z
    .record(z.string(), shape)
    .optional()
    .describe('The only keys of the JSON body. "*" is any value, and `{ $each: ... }` a list.'),
  slash_commands: z.boolean().optional().describe("False refuses text with a line like /approve."),
  markdown: z
    .literal("inert")
    .optional()
    .describe("The body's text is rewritten so that it loads nothing, pings nobody and commands nothing."),
  read_only: readOnly,
  required,
  label,
  accepts,
  ...ruleKeys,
});

export const allowPresets = z
  .array(z.enum(["git-read", "git-write", "shell-read", "build", "npm", "pypi"]))
  .default([])
  .describe("Named sets of rules. `bulkhead check --expand` prints them.");

export const allowKeys = {
  tools: z.array(z.enum(TOOL_NAMES)).default([]).describe("The agent CLI's own tools."),
  commands: z
    .array(z.union([filledText, commandRule]))
    .default([])
    .describe("The programs that may start."),
  network: z
    .array(z.union([filledText, networkRule]))
    .default([])
    .describe("The requests that may leave."),
};

export type AllowPresetName = z.output<typeof allowPresets>[number];

/** The rules that need no plug-in. */
export type RulesInput = InputOf<typeof allowKeys>;

export interface AllowInput extends RulesInput {
  presets: AllowPresetName[];
}

export type CommandRuleInput = z.output<typeof commandRule>;
export type NetworkRuleInput = z.output<typeof networkRule>;

/** An `allow` block and its place. A preset's place has no lines under it, so its rules point at the preset. */
export interface AllowBlock {
  /** A named set of rules, such as `git-read`. It has no placeholder, and the triggers of one agent share its `allow`. */
  isSet?: boolean;
  at: Path;
  allow: RulesInput;
}
