// Reads the `permissions` of a Claude Code settings file, for `omni lint` and `check --import`.
import { z } from "zod";
import { parseJson } from "../lib/json.ts";

export interface ClaudeRule {
  line: number;
  list: "allow" | "ask" | "deny";
  text: string;
}

export interface ClaudeSettings {
  permissions: z.output<typeof settingsSchema>["permissions"];
  rules: ClaudeRule[];
  /** The line of a key under `permissions`. */
  lineOf: (key: string) => number;
}

const MAX_BYTES = 1024 * 1024;
const MAX_RULES = 1000;
const ruleList = z.array(z.string().max(4096)).max(MAX_RULES).default([]);
const settingsSchema = z.object({
  permissions: z
    .looseObject({ allow: ruleList, ask: ruleList, deny: ruleList, defaultMode: z.string().optional() })
    .prefault({}),
});

/** A list says why the file cannot be read. */
export function readClaudeSettings(text: string): ClaudeSettings | { line: number; cause: string }[] {
  if (Buffer.byteLength(text) > MAX_BYTES)
    return [{ line: 1, cause: `The file is over ${MAX_BYTES} bytes.` }];
  const json = parseJson(text);
  if (!json.ok) {
    const position = Number(/at character (\d+)/.exec(json.reason)?.[1] ?? 0);
    const line = Number(/\(line (\d+)/.exec(json.reason)?.[1] ?? text.slice(0, position).split("\n").length);
    return [{ line, cause: `The file ${json.reason}.` }];
  }
  const lines = linesByPath(text);
  const settings = settingsSchema.safeParse(json.value);
  if (!settings.success) {
    return settings.error.issues.slice(0, 20).map(({ path, message }) => {
      const place = path.join(".");
      return { line: lines.get(place) ?? 1, cause: `${place || "The file"}: ${message}.` };
    });
  }
  const { permissions } = settings.data;
  const lineOf = (key: string): number => lines.get(`permissions.${key}`) ?? 1;
  const rules = (["allow", "ask", "deny"] as const).flatMap((list) =>
    permissions[list].map((rule, index) => ({ line: lineOf(`${list}.${index}`), list, text: rule })),
  );
  return { permissions, rules, lineOf };
}

/** The line of each value in valid JSON, by dotted path. */
function linesByPath(text: string): Map<string, number> {
  const lines = new Map<string, number>();
  const path: (string | number)[] = [];
  let line = 1;
  let isKey = false;
  for (const [token] of text.matchAll(/"[^"\\]*(?:\\.[^"\\]*)*"|[{}[\],\n]|[\w.+-]+/g)) {
    const last = path.at(-1);
    if (token === "\n") line++;
    else if (token === "}" || token === "]") path.pop();
    else if (token === ",") {
      isKey = typeof last === "string";
      if (typeof last === "number") path[path.length - 1] = last + 1;
    } else if (isKey) {
      path[path.length - 1] = JSON.parse(token) as string;
      isKey = false;
    } else {
      if (path.length <= 3) lines.set(path.join("."), line);
      if (token === "{" || token === "[") path.push(token === "{" ? "" : 0);
      isKey = token === "{";
    }
  }
  return lines;
}
