import { BulkheadError, codeOf, messageOf } from "../lib/errors.ts";

const FIXES: [code: RegExp, fix: string][] = [
  [
    /^SQLITE_(BUSY|LOCKED)/,
    "Another program holds its lock, such as a sqlite3 shell in a transaction. End that.",
  ],
  [/^SQLITE_FULL/, "Free some space on its disk."],
  [/^SQLITE_(CORRUPT|NOTADB)/, "Restore a backup."],
];

/** Turns an error of SQLite's into one that names the file and the fix. */
export function databaseFailure(file: string, error: unknown): BulkheadError {
  if (error instanceof BulkheadError) return error;
  const fix =
    FIXES.find(([code]) => code.test(codeOf(error) ?? ""))?.[1] ??
    "Check the disk's free space and the folder's owner.";
  return new BulkheadError(
    "store_unavailable",
    `The database ${file} cannot be used: ${messageOf(error)}. ${fix}`,
  );
}
