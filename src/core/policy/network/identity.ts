import { foldKey } from "../../../lib/json.ts";

// On some forges these beat the Authorization header, so they would swap the caller's identity.
const IDENTITY_KEYS = new Set(
  `token accesstoken privatetoken jobtoken oauthtoken authtoken bearertoken feedtoken apitoken apikey
   clientsecret authorization sudo`.split(/\s+/),
);

/** Servers ignore case, cut `a[]` down to `a`, and read dots and spaces as underscores. */
export function canonicalKey(key: string): string {
  const name = /[^[\]\0]+/.exec(key)?.[0] ?? "";
  return foldKey(name.normalize("NFKD")).replace(/[^a-z0-9]/g, "");
}

/** Whether a query, form or top-level JSON key carries a credential or an identity, or changes the method. */
export function isIdentityKey(key: string): boolean {
  return IDENTITY_KEYS.has(canonicalKey(key)) || /^[\s+]*[_.]method\b/i.test(key);
}

/** CGI and PHP read `_`, `.` and `-` in a header's name alike. */
export function canonicalHeader(name: string): string {
  return name.toLowerCase().replace(/[^a-z0-9]/g, "-");
}

/** Headers that ask the server to act as someone else, by another method or on another path. */
export function isOverrideHeader(name: string): boolean {
  return /^(sudo|x-(http-)?method(-override)?|x-(original|rewrite)-ur[il]|impersonate-.*|x-webauth-.*)$/.test(
    canonicalHeader(name),
  );
}
