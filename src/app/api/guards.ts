// What keeps other web sites from using a person's browser against the console.
import type { IncomingHttpHeaders } from "node:http";
import { isIP } from "node:net";
import type { Config } from "../../config/config.ts";

type Names = Pick<Config, "console" | "consoleUrl">;

export const SECURITY_HEADERS = {
  "content-security-policy": [
    "default-src 'none'",
    ...["script-src", "style-src", "font-src", "connect-src", "form-action"].map(
      (source) => `${source} 'self'`,
    ),
    "img-src 'self' data:",
    "base-uri 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
  ].join("; "),
  "x-content-type-options": "nosniff",
  "referrer-policy": "same-origin",
  "cross-origin-opener-policy": "same-origin",
  "cross-origin-resource-policy": "same-origin",
  "cache-control": "no-store",
};

/** DNS rebinding needs a name that the attacker holds. An address is none, so tunnels and port mappings work. */
export function isOwnHost({ console: bound, consoleUrl }: Names, header = ""): boolean {
  const [, v6, name] = /^(?:\[([\da-f:.]+)\]|([\w.-]+))(?::\d{1,5})?$/.exec(header.toLowerCase()) ?? [];
  const host = v6 ?? name;
  if (host === undefined) return false;
  const names = ["localhost", bound.host.toLowerCase(), consoleUrl && new URL(consoleUrl).hostname];
  return isIP(host) !== 0 || names.includes(host);
}

/** SameSite is not enough: to a browser, another port or a sibling domain is the same site. */
export function isOwnOrigin({ consoleUrl }: Names, { origin, host = "" }: IncomingHttpHeaders): boolean {
  if (origin === undefined) return false;
  if (origin === consoleUrl) return true;
  const isPublicName = consoleUrl !== undefined && new URL(consoleUrl).host === host;
  return !isPublicName && origin === `http://${host}`;
}

export function isFromOtherSite(headers: IncomingHttpHeaders): boolean {
  return ["cross-site", "same-site"].includes(headers["sec-fetch-site"] ?? "");
}

/** Where to go after a login: a path of the console, never another site. */
export function localPath(wanted: string | null | undefined): string {
  return wanted && /^\/(?!\/)[!-[\]-~]{0,1000}$/.test(wanted) ? wanted : "/";
}
