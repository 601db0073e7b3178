import { unescape } from "node:querystring";

/** A shorter value cannot be told from ordinary text, so it is not searched for. `check` says so. */
export const MIN_SECRET_LENGTH = 6;

/** A shorter password is likely a word, and is searched for only together with its user name. */
const MIN_PASSWORD_LENGTH = 12;

/** The spellings in which a secret is recognised: plain, JSON, HTML, URL, hex, and base64 at any offset. */
export function formsOf(secret: string): string[] {
  const texts = [secret, ...loginIn(secret)].filter((text) => text.length >= MIN_SECRET_LENGTH);
  return [...new Set(texts.flatMap(spellingsOf))];
}

/** Of `user:password`, or a URL that holds one, a server sees the login alone and may echo that. */
function loginIn(secret: string): string[] {
  const isUrl = /^[a-z][\w+.-]*:\/\//i.test(secret);
  const login = isUrl ? unescape(/^[^/]*\/\/([^/?#]*)@/.exec(secret)?.[1] ?? "") : secret;
  const password = /^[^\s:"]*:(.+)$/.exec(login)?.[1] ?? "";
  return [login, ...(password.length >= MIN_PASSWORD_LENGTH ? [password] : [])];
}

function spellingsOf(secret: string): string[] {
  const bytes = Buffer.from(secret);
  const json = JSON.stringify(secret).slice(1, -1);
  const url = encodeURIComponent(bytes.toString());
  const hex4 = (char: string): string => char.charCodeAt(0).toString(16).padStart(4, "0");
  const html = secret.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
  return [
    secret,
    secret.toLowerCase(), // in a host name
    json,
    json.replaceAll("/", "\\/"),
    json.replace(/[<>&]/g, (char) => `\\u${hex4(char)}`), // Go
    json.replace(/[^ -~]/g, (char) => `\\u${hex4(char)}`), // Python
    json.replace(/[<>&'+]|[^ -~]/g, (char) => `\\u${hex4(char).toUpperCase()}`), // .NET
    html,
    html.replaceAll('"', "&quot;").replaceAll("'", "&#39;"),
    url,
    url.replaceAll("%2F", "/"),
    url.replace(/%../g, (escape) => escape.toLowerCase()),
    new URLSearchParams({ s: secret }).toString().slice(2),
    bytes.toString("hex"),
    bytes.toString("hex").toUpperCase(),
    ...[0, 1, 2].flatMap((offset) => base64Cores(bytes, offset)),
  ];
}

/** The base64 characters that depend on the secret alone, when `offset` bytes come before it. */
function base64Cores(bytes: Buffer, offset: number): string[] {
  const padded = Buffer.concat([Buffer.alloc(offset), bytes]);
  const [start, end] = [Math.ceil((offset * 8) / 6), Math.floor((padded.length * 8) / 6)];
  return [padded.toString("base64").slice(start, end), padded.toString("base64url").slice(start, end)];
}
