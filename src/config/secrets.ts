import type { Owner } from "../core/secrets/owner.ts";
import type { NetworkRule, Origin } from "../core/types/request.ts";
import type { Secret } from "../core/types/secret.ts";
import type { ConfigContext } from "./context.ts";
import type { Path } from "./problems.ts";
import type { SecretInput } from "./schema/trigger.ts";

export type SecretRoute = Origin & Pick<NetworkRule, "secret">;

/** A `secrets` block at `at`. The routes say which of them go into a header, and to where. */
export function compileSecrets(
  context: ConfigContext,
  at: Path,
  given: Readonly<Record<string, SecretInput>>,
  owner: Owner,
  routes: readonly SecretRoute[],
): ReadonlyMap<string, Secret> {
  const compile = (variable: string, input: SecretInput): Secret => {
    const path = [...at, variable];
    const sent = routes.filter(({ secret }) => secret?.name === variable);
    const check = sent.length > 0 ? checkHeaderValue : undefined;
    const [ofKind] = context.secretKinds.flatMap((kind) => kind.compile(context, path, input, owner) ?? []);
    const secret = ofKind ?? {
      id: context.declareSecret(path, input, { owner, check }),
      expose: input.expose,
    };
    for (const route of sent) context.sendsSecret(secret.id, route);
    return secret;
  };
  return new Map(Object.entries(given).map(([variable, input]) => [variable, compile(variable, input)]));
}

export function checkHeaderValue(secret: string): string | undefined {
  return /^[\x20-\x7e]+$/.test(secret)
    ? undefined
    : "The value has several lines, or characters outside ASCII, so it cannot go in a header. Keep the token alone.";
}
