import { z } from "zod";
import { baseUrl, block, repoName, secretSource, text } from "../../../config/schema/fields.ts";

export const githubAppSchema = block({
  app_id: text
    .refine((id) => /^[\w.]{1,40}$/.test(id), "Copy the App ID or the client ID from the app's settings.")
    .describe("The app's id, or its client id."),
  private_key: secretSource.describe("The app's PEM key. It never leaves the host."),
  repo: repoName.optional().describe("The one repository that a token opens. A preset fills it in."),
  permissions: z
    .record(z.string().regex(/^[a-z_]+$/, "Write it like pull_requests."), z.enum(["read", "write"]))
    .optional()
    .describe("What a token may do there. A preset fills in the least that it needs."),
  api: baseUrl.optional().describe("Default: https://api.github.com, or the preset's."),
}).describe("Mint short-lived tokens as a GitHub App.");
