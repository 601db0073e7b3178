import type { Vault } from "../core/secrets/vault.ts";
import type { SecretId } from "../core/types/secret.ts";
import type { ConfigContext } from "./context.ts";
import type { Path } from "./problems.ts";
import type { UrlSource } from "./schema/fields.ts";

/** Where the host itself sends something. */
export type Destination = { url: string } | { secret: SecretId };

const EXAMPLES = { http: "https://example.com/path", smtp: "smtps://mail.example.com:465" };

/** No fault quotes the URL, which may be a secret. */
export function compileDestination(
  context: ConfigContext,
  path: Path,
  given: UrlSource,
  protocol: keyof typeof EXAMPLES = "http",
): Destination {
  const check = (url: string): string | undefined =>
    new RegExp(`^${protocol}s?://[^/\\s]\\S*$`).test(url) && URL.canParse(url)
      ? undefined
      : `This is not an ${protocol} or ${protocol}s URL. Write it like ${EXAMPLES[protocol]}.`;
  if (typeof given !== "string")
    return { secret: context.declareSecret(path, given, { owner: "host", check }) };
  const fault = /^[^/]*\/\/[^/]*@/.test(given)
    ? "This URL holds a login. Read it as a secret: { env: NAME }, or from a `file` or a `command`."
    : check(given);
  if (fault !== undefined) context.problems.error(path, fault);
  return { url: given };
}

export function urlOfDestination(destination: Destination, vault: Pick<Vault, "get">): URL {
  return new URL("url" in destination ? destination.url : vault.get(destination.secret));
}
