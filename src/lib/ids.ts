import { createHash, randomBytes } from "node:crypto";

/** An id that sorts by time, so that new rows go to the end of an index, and cannot be guessed. */
export function newId(prefix: string): string {
  return `${prefix}_${Date.now().toString(36).padStart(9, "0")}${randomBytes(5).toString("hex")}`;
}

export function sha256(...parts: (string | Uint8Array)[]): string {
  const hash = createHash("sha256");
  for (const part of parts) hash.update(part);
  return hash.digest("hex");
}
