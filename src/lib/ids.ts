import { createHash, randomBytes } from "node:crypto";

/** An id that sorts by time, so that new rows go to the end of an index, and cannot be guessed. */
export function newId(prefix: string): string {
  return `${prefix}_${Date.now().toString(36).padStart(9, "0")}${randomHex(5)}`;
}

let pool = Buffer.alloc(0);

/** Draws from the system in bulk: a call for each id and salt costs more than hashing the entry. */
export function randomHex(bytes: number): string {
  if (pool.length < bytes) pool = randomBytes(Math.max(bytes, 4096));
  const text = pool.toString("hex", 0, bytes);
  pool = pool.subarray(bytes);
  return text;
}

export function sha256(...parts: (string | Uint8Array)[]): string {
  const hash = createHash("sha256");
  for (const part of parts) hash.update(part);
  return hash.digest("hex");
}
