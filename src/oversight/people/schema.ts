import { z } from "zod";
import { block, filledText, name, secretSource } from "../../config/schema/fields.ts";
import { notifySchema } from "../notices/schema.ts";

export const ROLES = ["admin", "owner", "viewer"] as const;

const personSchema = block({
  role: z.enum(ROLES).describe("An owner decides for the agents that name them in `owner`."),
  email: z
    .string()
    .regex(/^[!-?A-~]+@[!-?A-~]+$/, "Write an address in ASCII, like ops@example.com.")
    .optional()
    .describe("The address that OpenID Connect must vouch for."),
  notify: notifySchema,
});

const publicUrl = z
  .string()
  .refine(
    (url) => /^https?:\/\/[^/?#@\s]+\/?$/i.test(url) && URL.canParse(url),
    "Write a URL with no path, like https://bulkhead.example.",
  )
  .transform((url) => new URL(url).origin);

/** The config's top-level keys for people and their login. */
export const peopleKeys = {
  console_url: publicUrl.optional().describe("Where people reach the console, if it is behind a proxy."),
  listen_url: publicUrl.optional().describe("Where senders reach `listen`, if it is behind a proxy."),
  people: z
    .record(name, personSchema)
    .optional()
    .describe("Who may log in. Without it, whoever logs in is an admin."),
  oidc: block({
    issuer: filledText.describe("The OpenID Connect provider, such as https://accounts.google.com."),
    client_id: filledText.describe("The client that is registered there."),
    client_secret: secretSource.describe("That client's secret."),
  })
    .optional()
    .describe("Single sign-on with OpenID Connect."),
};

export type Role = (typeof ROLES)[number];
export type PersonInput = z.output<typeof personSchema>;
