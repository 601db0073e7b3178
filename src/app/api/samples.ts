// Shell commands that send a trigger a test event. They read the secret from $HOOK_SECRET.
import type { SchemeSettings } from "../../contracts/scheme.ts";
import { shellLine } from "../../core/policy/commands/rule.ts";

/** `signed` comes before the body. */
const HEX_FORMS: Partial<Record<string, { signed?: string; headers: string[] }>> = {
  github: { headers: ["X-Hub-Signature-256: sha256=$sig"] },
  gitea: { headers: ["X-Gitea-Signature: $sig"] },
  forgejo: { headers: ["X-Forgejo-Signature: $sig"] },
  sentry: { headers: ["Sentry-Hook-Signature: $sig"] },
  linear: { headers: ["Linear-Signature: $sig"] },
  stripe: { signed: "$now.", headers: ["Stripe-Signature: t=$now,v1=$sig"] },
  slack: { signed: "v0:$now:", headers: ["X-Slack-Request-Timestamp: $now", "X-Slack-Signature: v0=$sig"] },
  agentsroom: {
    signed: "v1:$now:test-$now:",
    headers: [
      "X-AgentsRoom-Delivery: test-$now",
      "X-AgentsRoom-Timestamp: $now",
      "X-AgentsRoom-Signature: v1=$sig",
    ],
  },
};

/** Null for a scheme that the config itself describes. */
export function sampleCurl({ scheme, plain_token: plain }: SchemeSettings, url: string): string | null {
  const curl = (headers: string[]): string =>
    [
      `curl ${shellLine([url])} --data-binary @event.json`,
      ...["Content-Type: application/json", ...headers].map((header) => `  -H "${header}"`),
    ].join(" \\\n");
  if (plain) return curl(["X-Gitlab-Token: $HOOK_SECRET"]);
  if (scheme === "standard" || scheme === "gitlab") {
    return [
      "now=$(date +%s)",
      `key=$(printf %s "\${HOOK_SECRET#whsec_}" | base64 -d | od -An -vtx1 | tr -d ' \\n')`,
      `sig=$(printf %s "test-$now.$now." | cat - event.json | openssl dgst -sha256 -mac HMAC -macopt "hexkey:$key" -binary | base64)`,
      curl(["webhook-id: test-$now", "webhook-timestamp: $now", "webhook-signature: v1,$sig"]),
    ].join("\n");
  }
  const form = HEX_FORMS[scheme];
  if (!form) return null;
  const signed = form.signed ? `printf %s "${form.signed}" | cat - event.json` : "cat event.json";
  return [
    ...(form.signed ? ["now=$(date +%s)"] : []),
    `sig=$(${signed} | openssl dgst -sha256 -hmac "$HOOK_SECRET" -r | cut -d' ' -f1)`,
    curl(form.headers),
  ].join("\n");
}

export function sampleSend({ scheme }: SchemeSettings, url: string): string | null {
  if (scheme === "hmac") return null;
  return shellLine([
    "bulkhead",
    "send",
    "--url",
    url,
    "--scheme",
    scheme,
    "--secret-env",
    "HOOK_SECRET",
    "--payload",
    "event.json",
  ]);
}
