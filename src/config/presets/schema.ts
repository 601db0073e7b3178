import { z } from "zod";
import { block, filledText, variableName } from "../schema/fields.ts";

export const FORGE_NAMES = ["github", "gitea", "forgejo", "gitlab"] as const;
export const ALLOW_PRESET_NAMES = ["git-read", "shell-read", "npm", "pypi"] as const;
const ABILITIES = ["read", "comment", "review", "status"] as const;

// These values are pasted into rules, where a star or a placeholder would widen them.
export const repoName = z
  .string()
  .regex(/^(?!\.+\/)[\w.-]+(\/(?!\.+(\/|$))[\w.-]+)+$/, "Write the repository as OWNER/NAME, like acme/app.")
  .transform((repo) => repo.replace(/\.git$/, ""));

export const baseUrl = z
  .string()
  .regex(
    /^https?:\/\/([\w.-]+|\[[\da-f:]+\])(:\d+)?(\/[\w.~-]+)*\/?$/i,
    "Write a plain address with no login, like https://forge.example.",
  )
  .transform((url) => url.replace(/\/$/, ""));

const pullRequest = block({
  forge: z.enum(FORGE_NAMES),
  url: baseUrl.optional().describe("The forge's front page. Default: github.com or gitlab.com."),
  repo: repoName.describe("OWNER/NAME, spelled as the forge spells it."),
  secret: variableName.describe("One of the trigger's secrets: a token, or a GitHub App."),
  may: z.array(z.enum(ABILITIES)).default(["read", "comment"]).describe("What a turn may do on the forge."),
  from: z
    .enum(["forge", "claims"])
    .optional()
    .describe("Who names the pull request. Default: forge under a forge's webhook scheme, else claims."),
  bot: filledText.optional().describe("An account whose own pull requests and pushes are ignored."),
  context: z
    .string()
    .regex(/^\w[\w ./:-]{0,99}$/, "A status's name has up to 100 letters, digits, spaces and . / : - _")
    .optional()
    .describe("The name of the one status that a turn may set. Default: bulkhead/TRIGGER."),
});

export const presetSchema = block({
  pull_request: pullRequest.describe("A reviewer that can touch only its event's pull request."),
});

export const allowPresets = z
  .array(z.enum(ALLOW_PRESET_NAMES))
  .default([])
  .describe("Named sets of rules. `bulkhead check --expand` prints them.");

export type PullRequestInput = z.output<typeof pullRequest>;
export type Ability = (typeof ABILITIES)[number];
export type AllowPresetName = (typeof ALLOW_PRESET_NAMES)[number];
