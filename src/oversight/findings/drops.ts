// Which resource on an allowed host a request writes or reads, and when a read is of another party's write.
import { authorityOf, parseUrl, urlOf } from "../../core/policy/network/target.ts";
import type { Target } from "../../core/types/request.ts";
import type { Scope } from "../../core/types/scope.ts";
import { sha256 } from "../../lib/ids.ts";
import { type Json, parseJson } from "../../lib/json.ts";

/** Shorter texts meet by chance. */
const MIN_TEXT = 12;
const MAX_TEXTS = 2000;

/** Digests only: a name can be the message. */
export interface Access {
  resources: string[];
  query: Record<string, string>;
}

export interface DropWrite extends Access {
  /** `replace` and `remove` undo what others wrote to the first resource. */
  effect: "add" | "replace" | "remove";
}

export interface EarlierWrite {
  turn: string;
  query: Access["query"];
  scope: Scope;
}

export interface Answered {
  method: string;
  target: Target;
  status: number;
  location: string | undefined;
}

const digest = (...parts: string[]): string => sha256(JSON.stringify(parts)).slice(0, 32);

/** Git posts in order to fetch. Both of its services stand for the repository. */
function pathOf({ segments }: Target): string[] {
  const path = segments.filter(Boolean);
  const isGit = /^git-(upload|receive)-pack$/.test(path.at(-1) ?? "");
  return isGit ? [...path.slice(0, -1).map((part) => part.replace(/\.git$/, "")), "git"] : path;
}

export function isFetch({ method, target }: Pick<Answered, "method" | "target">): boolean {
  return method === "POST" && target.segments.at(-1) === "git-upload-pack";
}

export function accessOf(answered: Answered): Access | DropWrite | undefined {
  const { method, target, status, location } = answered;
  if (status >= 400 || method === "OPTIONS") return undefined;
  const resource = (at: Target, path = pathOf(at)): string => digest(authorityOf(at), ...path);
  const query = Object.fromEntries(target.query.map(([key, value]) => [digest(key), digest(value)]));
  const resources = [resource(target)];
  if (method === "GET" || method === "HEAD" || isFetch(answered)) return { resources, query };
  if (method === "DELETE") return { resources, query, effect: "remove" };

  // A new name shows in its folder's listing, and a created resource has a name of its own.
  const path = pathOf(target);
  if (method === "PUT" && path.length > 1) resources.push(resource(target, path.slice(0, -1)));
  const base = urlOf(target);
  const made =
    status === 201 && location && URL.canParse(location, base) && parseUrl(new URL(location, base).href);
  if (made && made.ok) resources.push(resource(made.value));
  return { resources, query, effect: method === "PUT" ? "replace" : "add" };
}

/** What a reader named. */
export interface Address {
  path: string;
  /** A query, or a tool's arguments. */
  values: readonly (readonly [key: string, value: string])[];
  /** Whether the values can be taken to narrow what is read. Else the reader may have added them for show. */
  narrows: boolean;
}

export function isDrop(read: Access, address: Address, scope: Scope, write: EarlierWrite): boolean {
  // ?page=a and ?page=b are two resources.
  if (Object.entries(write.query).some(([key, value]) => (read.query[key] ?? value) !== value)) return false;
  const textOf = (values: Address["values"]): string =>
    [address.path, ...values.map(([, value]) => value)].join("/");
  const whole = textOf(address.values);
  const written = textOf(address.values.filter(([key]) => digest(key) in write.query));
  const namedIn = (text: string, values: Scope): string[] =>
    // Every chat of an instance has the same `instance`, so it makes nothing a turn's own.
    Object.keys(values).filter((name) => name !== "instance" && holdsWord(text, String(values[name])));
  const isCommon = (name: string): boolean => String(scope[name]) === String(write.scope[name]);
  const differs = (name: string): boolean => name in scope && name in write.scope && !isCommon(name);

  // One side went to the other's pull request or customer.
  if ([...namedIn(whole, write.scope), ...namedIn(written, scope)].some(differs)) return true;
  const isOwn = namedIn(address.narrows ? whole : written, scope).length > 0;
  return !isOwn && !namedIn(whole, scope).some(isCommon);
}

function holdsWord(text: string, word: string): boolean {
  const escaped = word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  return new RegExp(`(?<![A-Za-z0-9])${escaped}(?![A-Za-z0-9])`).test(text);
}

/**
 * An MCP call does not say what it writes, so the texts in it stand for resources: each line of
 * each string, also of JSON inside a string. Paths and URLs name things, and are left out.
 */
export function textsIn(server: string, value: Json): string[] {
  const found = new Set<string>();
  const visit = (item: Json): void => {
    if (found.size >= MAX_TEXTS) return;
    if (typeof item === "object" && item !== null) return Object.values(item).forEach(visit);
    if (typeof item !== "string") return;
    const inner = /^\s*[[{]/.test(item) ? parseJson(item) : undefined;
    if (inner?.ok) return visit(inner.value);
    for (const line of item.split("\n", MAX_TEXTS - found.size).map((one) => one.trim()))
      if (line.length >= MIN_TEXT && (/\s/.test(line) || !line.includes("/")))
        found.add(digest("mcp", server, line));
  };
  visit(value);
  return [...found];
}
