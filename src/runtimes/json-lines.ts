import type { z } from "zod";
import { parseJson } from "../lib/json.ts";
import { LineSplitter } from "../lib/lines.ts";

/** Reads a stream of JSON lines. Those that do not fit the schema are passed over: CLIs add kinds often. */
export function jsonLines<T>(schema: z.ZodType<T>): (bytes: Buffer) => T[] {
  const splitter = new LineSplitter();
  return (bytes) =>
    splitter.push(bytes).flatMap((line) => {
      const json = parseJson(line);
      const parsed = json.ok ? schema.safeParse(json.value) : undefined;
      return parsed?.success ? [parsed.data] : [];
    });
}
