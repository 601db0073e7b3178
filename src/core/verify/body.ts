import { isUtf8 } from "node:buffer";
import { gunzipSync } from "node:zlib";
import type { Delivery } from "../../contracts/scheme.ts";
import { decodeUnicode, isGzip } from "../../lib/decode.ts";
import { codeOf } from "../../lib/errors.ts";
import { fail, ok, type Result } from "../../lib/result.ts";
import { quote } from "../../lib/text.ts";

/** Some forges send up to 25 MB. */
export const MAX_BODY_BYTES = 25 * 2 ** 20;

/**
 * The text of a verified body. Headers are not signed, so none of them may choose between two
 * readings: a charset counts only for bytes that would otherwise be refused, and only Latin-1 does.
 * A reason reads on from "The body ...".
 */
export function bodyText(body: Buffer, header: Delivery["header"]): Result<string> {
  const bytes = isGzip(body) ? gunzip(body) : ok(body);
  if (!bytes.ok) return bytes;
  const text = decodeUnicode(bytes.value);
  if (text.ok) return text;
  const packing = bytes.value === body ? packingOf(header) : undefined;
  if (packing !== undefined)
    return fail(`has the Content-Encoding ${quote(packing)}, and only gzip is unpacked`);
  const charset = /charset="?([\w-]+)/i.exec(header("Content-Type") ?? "")?.[1];
  if (charset === undefined || /^utf-?(8|16)/i.test(charset) || isUtf8(bytes.value)) return text;
  return /^(iso[-_]?8859[-_]1|latin-?1)$/i.test(charset)
    ? ok(bytes.value.toString("latin1"))
    : fail(`has the charset ${quote(charset)}, which is not UTF-8, UTF-16 or ISO-8859-1`);
}

export function packingOf(header: Delivery["header"]): string | undefined {
  const encoding = header("Content-Encoding");
  return encoding?.toLowerCase() === "identity" ? undefined : encoding;
}

function gunzip(body: Buffer): Result<Buffer> {
  try {
    return ok(gunzipSync(body, { maxOutputLength: MAX_BODY_BYTES }));
  } catch (error) {
    return fail(
      codeOf(error) === "ERR_BUFFER_TOO_LARGE" ? "unpacks to over 25 MiB" : "is a damaged gzip stream",
    );
  }
}
