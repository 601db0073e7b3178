import { z } from "zod";
import { block, duration, secretSource, urlSource } from "../../config/schema/fields.ts";

const mailbox = z
  .string()
  .regex(/^[\w.+=%'-]+@[A-Za-z0-9.-]+$/, "Write one address in ASCII, with no name, like ops@example.com.");

const channel = block({
  webhook: urlSource.optional().describe("A URL that gets JSON, signed as Standard Webhooks."),
  secret: secretSource.optional().describe("For `webhook`: the signing secret, whsec_ and base64."),
  slack: urlSource.optional().describe("A Slack-style incoming webhook's URL, from env, file or command."),
  ntfy: urlSource.optional().describe("An ntfy topic's URL."),
  token: secretSource.optional().describe("For `ntfy`: an access token."),
  email: mailbox.optional().describe("An address to mail, through `notices.smtp`."),
});

export const notifySchema = z.array(channel).max(10).default([]).describe("Where notices go.");

export const noticesSchema = block({
  notify: notifySchema.describe("Channels that get every notice. Without `people`, these are yours."),
  fold: duration(1, 86_400_000).prefault("5m").describe("Repeats within this time are sent as one."),
  details: z
    .boolean()
    .default(true)
    .describe("Add a line on what happened, which outsiders may have written."),
  smtp: block({
    url: urlSource.describe("smtps://HOST, or smtp://HOST for STARTTLS. One with a login is a secret."),
    from: mailbox.describe("The sender's address."),
  })
    .optional()
    .describe("The mail server for `email` channels."),
})
  .prefault({})
  .describe("How people are told that something needs them.");

export type ChannelInput = z.output<typeof channel>;
