import { z } from "zod";
import type { Coverage, SettingsProblem } from "../../../contracts/scheme.ts";
import { hmacDescription } from "./schemes/hmac-description.ts";
import { SCHEME_NAMES, type SchemeName, SCHEMES } from "./schemes/index.ts";

export const schemeSettingsShape = {
  scheme: z.enum(SCHEME_NAMES).describe("How the sender signs its webhooks."),
  body_only: z
    .boolean()
    .optional()
    .describe("For agentsroom: also accept the form that signs the body but no time and no id."),
  plain_token: z
    .boolean()
    .optional()
    .describe(
      "For gitlab: expect the secret token in X-Gitlab-Token, which signs nothing, in place of a signature.",
    ),
  hmac: hmacDescription
    .optional()
    .describe("For hmac: what the sender signs, and where it puts the signature."),
};

export type SchemeSettings = z.infer<z.ZodObject<typeof schemeSettingsShape>>;

const KEY_OWNERS: [key: keyof SchemeSettings, scheme: SchemeName][] = [
  ["body_only", "agentsroom"],
  ["plain_token", "gitlab"],
  ["hmac", "hmac"],
];

/** A problem's `key` is a dotted path from the `webhook` block, such as `window` or `hmac.signed`. */
export function checkSchemeSettings(settings: SchemeSettings, hasWindow: boolean): SettingsProblem[] {
  const { scheme } = settings;
  const problems = KEY_OWNERS.filter(([key, owner]) => owner !== scheme && settings[key] !== undefined).map(
    ([key, owner]): SettingsProblem => ({
      key,
      message: `"${key}" applies only to the ${owner} scheme, and this trigger uses ${scheme}. Remove it.`,
    }),
  );
  problems.push(...(SCHEMES[scheme].checkSettings?.(settings) ?? []));
  if (hasWindow && !describeScheme(settings).signsTime) {
    const cause = KEY_OWNERS.find(([, owner]) => owner === scheme)?.[0];
    const subject = cause === undefined ? `The ${scheme} scheme` : `With this "${cause}" setting, the sender`;
    problems.push({
      key: "window",
      message: `${subject} signs no time, so a window cannot be enforced. Remove "window": repeats are still turned away.`,
    });
  }
  return problems;
}

/** Says why a secret cannot serve this scheme, without quoting it. */
export function checkSigningSecret(settings: SchemeSettings, secret: string): string | undefined {
  if (secret.trim() === "") return "The signing secret is empty. Set it to the secret that the sender has.";
  return SCHEMES[settings.scheme].checkSecret?.(secret, settings);
}

/** What is signed in the weakest delivery that these settings accept. */
export function describeScheme(settings: SchemeSettings): Coverage {
  return SCHEMES[settings.scheme].covers(settings);
}
