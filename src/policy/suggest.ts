import { basename } from "node:path";
import { z } from "zod";
import type { JsonObject } from "../lib/json.ts";
import { inertLine } from "../lib/text.ts";
import { REDACTED } from "../secrets/redactor.ts";
import { shellLine } from "./commands/rule.ts";
import { isIdentityKey } from "./network/identity.ts";
import { METHODS } from "./network/rule.ts";
import { authorityOf, parseUrl } from "./network/target.ts";
import type { Scope } from "./scope.ts";

export interface Suggestion {
  /** The list under `allow` that it belongs in. */
  key: "commands" | "network";
  rule: string | { request: string; query: Record<string, string> };
  /** The list item, ready to paste. */
  yaml: string;
}

const refusedExec = z.object({
  code: z.enum(["program_not_allowed", "arguments_not_allowed"]),
  file: z.string(),
  argv: z.array(z.string()),
});
const refusedRequest = z.object({
  code: z.enum(["host_not_allowed", "request_not_allowed"]),
  method: z.enum(METHODS),
  url: z.string(),
});

/**
 * The narrowest rule that would have allowed a refused action, from the data of its entry. The agent
 * chose that action, so nothing in it may come out as a wildcard or a placeholder: there is then no rule.
 */
export function suggestRule(refusal: JsonObject, scope: Scope): Suggestion | undefined {
  const [exec, request] = [refusedExec.safeParse(refusal).data, refusedRequest.safeParse(refusal).data];
  const rule = exec ? commandRule(exec, scope) : request && networkRule(request, scope);
  if (rule === undefined) return undefined;
  return { key: exec ? "commands" : "network", rule, yaml: `- ${JSON.stringify(rule)}` };
}

/** False for text that a rule would read as a placeholder, that hides something, or that the record changed. */
function isLiteral(text: string): boolean {
  return !/\{\{|\}\}|…/.test(text) && !text.includes(REDACTED) && inertLine(text) === text;
}

function placeholderFor(text: string, scope: Scope): string | undefined {
  const name = Object.keys(scope).find((key) => String(scope[key]) === text);
  return name === undefined ? undefined : `{{${name}}}`;
}

function commandRule({ file, argv }: z.output<typeof refusedExec>, scope: Scope): string | undefined {
  const [argv0 = "", ...args] = argv;
  const name = basename(argv0);
  const isWritable = /^\/(workspace|home|tmp|dev|proc|shares)\//.test(file);
  // python3 may be python3.11, but a program that calls itself by another's name gets no rule.
  const isHonest =
    /^\w[\w.+-]*$/.test(name) && basename(file).replace(/[\d.]+$/, "") === name.replace(/[\d.]+$/, "");
  if (isWritable || !isHonest || !args.every(isLiteral)) return undefined;
  return [name, ...args.map((arg) => commandWord(arg, scope))].join(" ");
}

function commandWord(arg: string, scope: Scope): string {
  if (!arg.startsWith("-") && placeholderFor(arg, scope)) return placeholderFor(arg, scope) ?? arg;
  const quoted = shellLine([arg]);
  if (quoted !== arg) return quoted;
  // A scope value never binds as an option.
  return arg.replace(/[^/=:]+/g, (part) =>
    part.startsWith("-") ? part : (placeholderFor(part, scope) ?? part),
  );
}

function networkRule(
  { method, url }: z.output<typeof refusedRequest>,
  scope: Scope,
): Suggestion["rule"] | undefined {
  const parsed = parseUrl(url);
  if (!parsed.ok) return undefined;
  const { scheme, raw, segments, query } = parsed.value;
  const keys = query.map(([key]) => key);
  if (![...segments, ...query.flat()].every((text) => isLiteral(text) && !text.includes("*")))
    return undefined;
  if (keys.some(isIdentityKey) || new Set(keys).size < keys.length) return undefined;

  const pieces = (raw.split("?")[0] ?? "").slice(1).split("/");
  const path = segments.map((text, at) => (!text.includes("/") && placeholderFor(text, scope)) || pieces[at]);
  const request = `${method} ${scheme}://${authorityOf(parsed.value)}/${path.join("/")}`;
  if (query.length === 0) return request;
  return {
    request,
    query: Object.fromEntries(query.map(([key, value]) => [key, placeholderFor(value, scope) ?? value])),
  };
}
