import type { z } from "zod";
import { list, quote, suggest } from "../lib/text.ts";
import type { Path, Problems } from "./problems.ts";

type Issue = z.core.$ZodIssue;
type Container = Record<string | number, unknown>;

const NOUNS: Record<string, string> = {
  string: "text",
  number: "a number",
  int: "a whole number",
  boolean: "true or false",
  array: "a list",
  object: "a block of keys",
  record: "a block of keys",
};

/**
 * Checks data against a schema and reports every fault. It then drops the faulty values and tries
 * again, so that the checks which follow can report on the rest of the file in the same run.
 */
export function validate<T>(schema: z.ZodType<T>, data: unknown, problems: Problems): T | undefined {
  for (let first = true; ; first = false) {
    // A config is parsed once, so compiling a parser for it would not pay.
    const result = schema.safeParse(data, { jitless: true });
    if (result.success) return result.data;
    const faults = result.error.issues.flatMap((issue) => explain(issue, [], data));
    for (const { path, message } of faults) {
      if (first) problems.error(path, message);
    }
    // Found before any is dropped: a missing value takes its block with it.
    const present = faults.map(({ path }) => {
      const length =
        path.findLastIndex((_, index) => valueAt(data, path.slice(0, index + 1)) !== undefined) + 1;
      // A list goes whole, or the places of its other items would shift.
      const inList = path
        .slice(0, length)
        .findIndex((key, index) => typeof key === "number" && index === length - 1);
      return path.slice(0, inList === -1 ? length : inList);
    });
    if (present.some((path) => path.length === 0)) return undefined;
    for (const path of present) {
      problems.drop(path);
      const parent = valueAt(data, path.slice(0, -1));
      if (isContainer(parent)) delete parent[path.at(-1) ?? ""];
    }
  }
}

function explain(issue: Issue, base: Path, data: unknown): { path: Path; message: string }[] {
  const path = [...base, ...issue.path.filter((key) => typeof key !== "symbol")];
  const value = valueAt(data, path);
  const say = (message: string): { path: Path; message: string }[] => [{ path, message }];
  if (issue.code === "unrecognized_keys") {
    const known = issue.message.split(" ");
    return issue.keys.map((key) => ({
      path: [...path, key],
      message: `${quote(key)} is not a known key. ${suggest(key, known)}`,
    }));
  }
  if (value === undefined && issue.code !== "custom") return say("This key is required. Add it.");

  switch (issue.code) {
    case "invalid_union": {
      // Blame the form that the writer chose: the one whose type fits, with the fewest faults.
      const [chosen] = issue.errors
        .filter((issues) => !issues.some(isWrongType))
        .sort((a, b) => a.length - b.length);
      if (chosen) return chosen.flatMap((inner) => explain(inner, path, data));
      return say(issue.message === "Invalid input" ? wrongType(expectedBy(issue), value) : issue.message);
    }
    case "invalid_type":
      return say(wrongType(expectedBy(issue), value));
    case "invalid_value": {
      const options = [...new Set(issue.values.map(String))];
      if (typeof value !== "string")
        return say(`This must be ${options.length > 1 ? "one of " : ""}${list(options)}.`);
      return say(`${quote(value)} is not known here. ${suggest(value, options)}`);
    }
    case "invalid_key":
      return say(issue.issues[0]?.message ?? issue.message);
    default:
      return say(issue.message.replace(/[^.?]$/, "$&."));
  }
}

function isWrongType(issue: Issue): boolean {
  if (issue.path.length > 0) return false;
  return (
    issue.code === "invalid_type" ||
    (issue.code === "invalid_union" && issue.errors.every((issues) => issues.some(isWrongType)))
  );
}

function expectedBy(issue: Issue): string[] {
  if (issue.code === "invalid_union") return issue.errors.flat().flatMap(expectedBy);
  return issue.code === "invalid_type" ? [issue.expected] : [];
}

/** Never quotes the value, which may be a secret written in the wrong place. */
function wrongType(expected: string[], value: unknown): string {
  const kinds = expected.includes("string")
    ? expected.filter((kind) => kind !== "number" && kind !== "boolean")
    : expected;
  const wanted = [...new Set(kinds.flatMap((kind) => NOUNS[kind] ?? []))].join(", or ");
  if (value === null) return `This is empty, and must be ${wanted}. Fill it in, or remove it.`;
  const found = NOUNS[Array.isArray(value) ? "array" : typeof value] ?? "something else";
  const hint = expected.includes("array") && typeof value === "string" ? " Put it in [ ]." : "";
  return `This is ${found}, and must be ${wanted}.${hint}`;
}

function isContainer(value: unknown): value is Container {
  return typeof value === "object" && value !== null;
}

function valueAt(data: unknown, path: Path): unknown {
  return path.reduce(
    (value, key) => (isContainer(value) && Object.hasOwn(value, key) ? value[key] : undefined),
    data,
  );
}
