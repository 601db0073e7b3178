import { z } from "zod";
import { messageOf } from "../../../../lib/errors.ts";
import { fail, ok, type Result } from "../../../../lib/result.ts";
import { type OmniApi, unlessStatus } from "./api.ts";
import { hasActiveChat } from "./close-turn.ts";
import { OMNI_EXTRAS, type OmniExtra, type OmniPolicy } from "./commands.ts";
import { dataOf } from "./records.ts";

const BASE_SCOPES = [
  ...["auth:validate", "context:read", "messages:send", "messages:read", "chats:read", "events:read"],
  ...["turns:close", "turns:admin"],
];
const EXTRA_SCOPES: Record<OmniExtra, string> = {
  speak: "tts:synthesize",
  imagine: "media:write",
  film: "media:write",
  music: "media:write",
  see: "media:read",
  listen: "media:write",
};

/** The scopes that Bulkhead's key needs for a trigger. */
export function omniScopes(policy: OmniPolicy): string[] {
  const extras = OMNI_EXTRAS.filter((extra) => policy.extras.includes(extra));
  return [...new Set([...BASE_SCOPES, ...extras.map((extra) => EXTRA_SCOPES[extra])])];
}

export interface OmniProbe {
  status: string;
  version?: string;
  missingScopes: string[];
  /** An agent or a person uses this key too. Turns are then closed by the admin route. */
  sharedKey: boolean;
}

/** Asks whether Omni is up, knows the key, and lets it do what the policy allows. Changes nothing. */
export async function probeOmni(api: OmniApi, policy: OmniPolicy): Promise<Result<OmniProbe>> {
  const needed = omniScopes(policy);
  try {
    const health = await api.request(
      { path: ["health"] },
      z.object({ status: z.string(), version: z.string().optional() }),
    );
    const key = await api
      .request({ path: ["auth", "validate"], body: {} }, dataOf(z.object({ scopes: z.array(z.string()) })))
      .catch(unlessStatus(401, 403));
    if (!key) return fail(`Omni refuses the key. Create one with the scopes ${needed.join(",")}.`);
    const missingScopes = needed.filter(
      (scope) => !["*", scope, scope.replace(/:.*/, ":*")].some((grant) => key.scopes.includes(grant)),
    );
    return ok({ ...health, missingScopes, sharedKey: (await hasActiveChat(api)) === true });
  } catch (error) {
    return fail(messageOf(error));
  }
}
