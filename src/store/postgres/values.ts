// Makes PostgreSQL keep values as SQLite does.
import type { SqlValue } from "../db.ts";

/** A text column cannot hold NUL. These two noncharacters stand for it, and for themselves. */
const [ESCAPE, NUL] = ["\ufdd0", "\ufdd1"];
const MAX_BIGINT = "9223372036854775807";

export function encodeValue(value: SqlValue): SqlValue {
  if (typeof value === "string")
    return value.replace(/[\0\ufdd0\ufdd1]/g, (found) => (found === "\0" ? NUL : ESCAPE + found));
  if (typeof value !== "number" || Math.abs(value) < 2 ** 63) return value;
  // SQLite compares an integer with any number, and takes NaN for NULL.
  return Number.isNaN(value) ? null : `${value < 0 ? "-" : ""}${MAX_BIGINT}`;
}

export function decodeValue(text: string): string {
  return text.replace(/\ufdd0([\ufdd0\ufdd1])|\ufdd1/g, (_, escaped?: string) => escaped ?? "\0");
}
