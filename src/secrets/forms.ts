/** A shorter value cannot be told from ordinary text, so it is not searched for. `check` says so. */
export const MIN_SECRET_LENGTH = 6;

/** The spellings in which a secret is recognised: plain, JSON, URL, hex, and base64 at any offset. */
export function formsOf(secret: string): string[] {
  if (secret.length < MIN_SECRET_LENGTH) return [];
  const bytes = Buffer.from(secret);
  const json = JSON.stringify(secret).slice(1, -1);
  const url = encodeURIComponent(bytes.toString());
  const forms = [
    secret,
    json,
    json.replaceAll("/", "\\/"),
    json.replace(/[<>&]/g, (char) => `\\u00${char.charCodeAt(0).toString(16)}`),
    url,
    url.replace(/%../g, (escape) => escape.toLowerCase()),
    new URLSearchParams({ s: secret }).toString().slice(2),
    bytes.toString("hex"),
    bytes.toString("hex").toUpperCase(),
    ...[0, 1, 2].flatMap((offset) => base64Cores(bytes, offset)),
  ];
  return [...new Set(forms)];
}

/** The base64 characters that depend on the secret alone, when `offset` bytes come before it. */
function base64Cores(bytes: Buffer, offset: number): string[] {
  const padded = Buffer.concat([Buffer.alloc(offset), bytes]);
  const [start, end] = [Math.ceil((offset * 8) / 6), Math.floor((padded.length * 8) / 6)];
  return [padded.toString("base64").slice(start, end), padded.toString("base64url").slice(start, end)];
}
