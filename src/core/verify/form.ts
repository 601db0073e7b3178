import type { Steps } from "../../lib/slices.ts";

const PAYLOAD_FIELD = "payload=";
const [PERCENT, PLUS, SPACE] = [0x25, 0x2b, 0x20];
const STEP_BYTES = 64 * 1024;

/**
 * The JSON bytes of a body that is either JSON or the form `payload=<JSON>`. The bytes tell which,
 * since Content-Type is not signed. A further field stays in the result, and so spoils it.
 * They are written into `room`, which may be the body itself.
 */
export function* unwrapPayload(body: Buffer, room?: Buffer): Steps<Buffer> {
  const isForm = body.toString("latin1", 0, PAYLOAD_FIELD.length) === PAYLOAD_FIELD;
  return isForm ? yield* percentDecode(body.subarray(PAYLOAD_FIELD.length), room) : body;
}

/** On bytes: URLSearchParams replaces invalid UTF-8, so that different bodies would share a signature. */
export function* percentDecode(
  encoded: Buffer,
  decoded: Buffer = Buffer.alloc(encoded.length),
): Steps<Buffer> {
  let [at, length] = [0, 0];
  while (at < encoded.length) {
    yield;
    [at, length] = decodeSome(encoded, at, decoded, length);
  }
  return decoded.subarray(0, length);
}

function decodeSome(encoded: Buffer, at: number, decoded: Buffer, length: number): [number, number] {
  for (const end = Math.min(at + STEP_BYTES, encoded.length); at < end; at++) {
    const byte = encoded[at] ?? 0;
    const escaped = byte === PERCENT ? (hexDigit(encoded[at + 1]) << 4) | hexDigit(encoded[at + 2]) : -1;
    if (escaped < 0) {
      decoded[length++] = byte === PLUS ? SPACE : byte;
    } else {
      decoded[length++] = escaped;
      at += 2;
    }
  }
  return [at, length];
}

function hexDigit(byte = 0): number {
  if (byte >= 0x30 && byte <= 0x39) return byte - 0x30;
  const lower = byte | 0x20;
  return lower >= 0x61 && lower <= 0x66 ? lower - 0x61 + 10 : -1;
}
