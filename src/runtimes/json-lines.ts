import { z } from "zod";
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

/** The lines of a whole file that fit the schema. */
export function readJsonLines<T>(schema: z.ZodType<T>, file: Buffer | string = ""): T[] {
  return jsonLines(schema)(Buffer.concat([Buffer.from(file), Buffer.from("\n")]));
}

export function writeJsonLines(values: readonly object[]): string {
  return values.map((value) => `${JSON.stringify(value)}\n`).join("");
}

/** A list from which the items that do not fit are left out. */
export function fitting<T>(item: z.ZodType<T>): z.ZodType<T[]> {
  return z.array(z.unknown()).transform((all) =>
    all.flatMap((one) => {
      const parsed = item.safeParse(one);
      return parsed.success ? [parsed.data] : [];
    }),
  );
}
