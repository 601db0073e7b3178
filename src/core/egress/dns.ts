import { GATEWAY } from "../sandbox/layout.ts";

const HEADER_BYTES = 12;
const TYPE_A = 1;

/**
 * Answers every name with the gateway, and asks no one, so a name cannot carry data out. A client
 * that ignores proxy settings then dials the broker all the same. Returns undefined for junk.
 */
export function answerQuery(query: Buffer): Buffer | undefined {
  if (query.length <= HEADER_BYTES || query.readUInt8(2) & 0xf8 || query.readUInt16BE(4) !== 1)
    return undefined;
  let end = HEADER_BYTES;
  while (query[end]) end += (query[end] ?? 0) + 1;
  if (end + 5 > query.length) return undefined;

  const wantsAddress = query.readUInt16BE(end + 1) === TYPE_A;
  const header = Buffer.from([
    ...query.subarray(0, 2),
    0x81,
    0x80,
    0,
    1,
    0,
    Number(wantsAddress),
    0,
    0,
    0,
    0,
  ]);
  const address = [0xc0, HEADER_BYTES, 0, TYPE_A, 0, 1, 0, 0, 0, 60, 0, 4, ...GATEWAY.split(".").map(Number)];
  return Buffer.concat([
    header,
    query.subarray(HEADER_BYTES, end + 5),
    Buffer.from(wantsAddress ? address : []),
  ]);
}
