import { format1 } from "./migrations/format-1.ts";
import { format2 } from "./migrations/format-2.ts";
import { WORDS } from "./migrations/words.ts";

/**
 * Entry N takes a database from format N to N + 1. Once a format is released, its SQL never
 * changes: add an entry, and a test that opens a folder of the format before.
 */
const MIGRATIONS = [format1, format2];

export const FORMAT_VERSION = MIGRATIONS.length;

export function migrationSql(engine: keyof typeof WORDS, from: number, to = FORMAT_VERSION): string {
  return MIGRATIONS.slice(from, to)
    .map((migration) => migration(WORDS[engine]))
    .join("\n");
}
