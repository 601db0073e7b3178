// Just enough DER to write a certificate. Nothing here reads any.
export function tagged(tag: number, ...parts: Buffer[]): Buffer {
  const body = Buffer.concat(parts);
  const { length } = body;
  const size =
    length < 0x80 ? [length] : length < 0x100 ? [0x81, length] : [0x82, length >> 8, length & 0xff];
  return Buffer.concat([Buffer.from([tag, ...size]), body]);
}

export const TRUE = tagged(0x01, Buffer.from([0xff]));
export const sequence = (...parts: Buffer[]): Buffer => tagged(0x30, ...parts);
export const octets = (bytes: Buffer): Buffer => tagged(0x04, bytes);
/** `bytes` must be positive and minimal. */
export const integer = (bytes: Buffer): Buffer => tagged(0x02, bytes);
export const bits = (bytes: Buffer, unused = 0): Buffer => tagged(0x03, Buffer.from([unused]), bytes);

export function oid(dotted: string): Buffer {
  const [first = 0, second = 0, ...rest] = dotted.split(".").map(Number);
  const base128 = (arc: number, last = true): number[] => [
    ...(arc >= 0x80 ? base128(arc >> 7, false) : []),
    (arc & 0x7f) | (last ? 0 : 0x80),
  ];
  return tagged(0x06, Buffer.from([first * 40 + second, ...rest.flatMap((arc) => base128(arc))]));
}

/** X.509 wants two-digit years until 2049. */
export function time(date: Date): Buffer {
  const digits = `${date.toISOString().replace(/\D/g, "").slice(0, 14)}Z`;
  return date.getUTCFullYear() < 2050
    ? tagged(0x17, Buffer.from(digits.slice(2)))
    : tagged(0x18, Buffer.from(digits));
}
