import { isUtf8 } from "node:buffer";
import { fail, ok, type Result } from "../../../lib/result.ts";
import { quote } from "../../../lib/text.ts";

const PAYLOAD_FIELD = "payload=";
const MAX_FORM_FIELDS = 100;
const [PERCENT, PLUS, SPACE] = [0x25, 0x2b, 0x20];

/**
 * The JSON bytes of a body that is either JSON or the form `payload=<JSON>`. The bytes tell which,
 * since Content-Type is not signed. A further field stays in the result, and so spoils it.
 */
export function unwrapPayload(body: Buffer): Buffer {
  const isForm = body.toString("latin1", 0, PAYLOAD_FIELD.length) === PAYLOAD_FIELD;
  return isForm ? percentDecode(body.subarray(PAYLOAD_FIELD.length)) : body;
}

/** A reason reads on from "The body ...". */
export function parseForm(body: Buffer): Result<Record<string, string>> {
  const pairs = body.toString("latin1").split("&", MAX_FORM_FIELDS + 1);
  if (pairs.length > MAX_FORM_FIELDS) return fail(`has more than ${MAX_FORM_FIELDS} form fields`);
  const fields = new Map<string, string>();
  for (const pair of pairs) {
    const equals = pair.indexOf("=");
    if (equals < 1) return fail("is neither a JSON object nor a form");
    const name = decodeField(pair.slice(0, equals));
    const value = decodeField(pair.slice(equals + 1));
    if (name === undefined || value === undefined) return fail("is not valid UTF-8");
    if (fields.has(name)) return fail(`repeats the field ${quote(name)}`);
    fields.set(name, value);
  }
  return ok(Object.fromEntries(fields));
}

function decodeField(encoded: string): string | undefined {
  const bytes = percentDecode(Buffer.from(encoded, "latin1"));
  return isUtf8(bytes) ? bytes.toString() : undefined;
}

/** On bytes: URLSearchParams replaces invalid UTF-8, so that different bodies would share a signature. */
function percentDecode(encoded: Buffer): Buffer {
  const decoded = Buffer.alloc(encoded.length);
  let length = 0;
  for (let at = 0; at < encoded.length; at++) {
    const byte = encoded[at] ?? 0;
    const escaped = byte === PERCENT ? hexDigit(encoded[at + 1]) * 16 + hexDigit(encoded[at + 2]) : NaN;
    if (Number.isNaN(escaped)) {
      decoded[length++] = byte === PLUS ? SPACE : byte;
    } else {
      decoded[length++] = escaped;
      at += 2;
    }
  }
  return decoded.subarray(0, length);
}

function hexDigit(byte = 0): number {
  if (byte >= 0x30 && byte <= 0x39) return byte - 0x30;
  const lower = byte | 0x20;
  return lower >= 0x61 && lower <= 0x66 ? lower - 0x61 + 10 : NaN;
}
