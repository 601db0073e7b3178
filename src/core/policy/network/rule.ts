import { fail, ok, type Result } from "../../../lib/result.ts";
import { quote, suggest } from "../../../lib/text.ts";
import type { NetworkRule, Origin, RequestPattern, Segment, Target } from "../../types/request.ts";
import type { Scope } from "../../types/scope.ts";
import { bindShape } from "../shape.ts";
import { fill, mapAll, placeholdersIn, replacePlaceholders } from "../template.ts";
import { checkSegment, parseOrigin, parseTarget } from "./target.ts";

export const METHODS = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"];

const EXAMPLE = "GET https://docs.example/**";
const MAX_RULE_LENGTH = 8192;

/** Reads `METHOD URL`. A query in the URL is returned apart, for the caller to treat as `query`. */
export function parseRequestPattern(rule: string): Result<RequestPattern & { pairs: Target["query"] }> {
  if (rule.length > MAX_RULE_LENGTH)
    return fail(
      `The rule is over ${MAX_RULE_LENGTH} characters. Use * for a long segment, or ** for the rest.`,
    );
  const text = replacePlaceholders(rule.trim(), (name) => `{{${name}}}`);
  const [, methodText, url] = /^([^:/]+?)\s+(\S+)$/.exec(text) ?? [];
  if (methodText === undefined || url === undefined)
    return fail(`Write a method and a URL, such as \`${EXAMPLE}\`.`);
  const methods = methodText === "*" ? METHODS : methodText.toUpperCase().split(/\s*[,|]\s*/);
  const unknown = methods.find((method) => !METHODS.includes(method));
  if (unknown !== undefined) return fail(`${quote(unknown)} is not a method. ${suggest(unknown, METHODS)}`);

  const [, scheme, authority = "", path = ""] = /^(https?):\/\/([^/?]*)(.*)$/i.exec(url) ?? [];
  if (scheme === undefined) return fail(`The URL must start with https:// or http://, as in \`${EXAMPLE}\`.`);
  if (authority.includes("@"))
    return fail("The URL holds a login. Declare it under `secrets`, and name it in `secret`.");
  const wildcard = /^\*(\.|:|$)/.test(authority);
  const hostPattern = authority.replace(/:\d+$/, "");
  const sample = replacePlaceholders(authority.replace(/^\*/, "x"), () => "x");
  const origin = parseOrigin(scheme.toLowerCase() === "https" ? "https" : "http", sample);
  if (!origin.ok || (authority.startsWith("*") && !wildcard) || /\{\{[^}]*\}\}(:\d+)?$/.test(authority)) {
    return fail(
      `${quote(authority)} is not a host. Write it like api.example, api.example:8443, *.example.com or *.`,
    );
  }
  const exactHost = !wildcard && placeholdersIn(authority).length === 0;
  const host = exactHost
    ? origin.value.host
    : hostPattern.replace(/\{\{.*?\}\}|[A-Z]/g, (part) => (part.length > 1 ? part : part.toLowerCase()));

  const encoded = path.replace(/[^\x21-\x7e]+/g, (chars) =>
    encodeURIComponent(Buffer.from(chars).toString()),
  );
  const target = parseTarget(origin.value, encoded.startsWith("/") ? encoded : `/${encoded}`);
  if (!target.ok) return fail(`No request could match this URL: ${target.reason}.`);
  if (/%2a|%7b%7b/i.test(path))
    return fail("An escaped * or {{ would be read as a pattern. Use * in its place.");
  const keys = target.value.query.map(([key]) => key);
  if (new Set(keys).size < keys.length)
    return fail("The URL repeats a query key. For a choice of values, list them under `query`.");
  const segments = parseSegments(target.value.segments);
  if (!segments.ok) return segments;
  return ok({
    ...origin.value,
    host,
    exactHost,
    methods,
    segments: segments.value,
    pairs: target.value.query,
  });
}

function parseSegments(texts: readonly string[]): Result<Segment[]> {
  const partial = texts.find((text) => text.includes("*") && text !== "*" && text !== "**");
  if (partial !== undefined) {
    return fail(
      `${quote(partial)} has a * inside a segment. Use * for one whole segment, or ** for any rest.`,
    );
  }
  if (texts.slice(0, -1).includes("**")) return fail("`**` means any rest, so it must come last.");
  return ok(texts.map((text) => (text === "*" ? "one" : text === "**" ? "rest" : { text })));
}

export function bindNetworkRule(rule: NetworkRule, scope: Scope): NetworkRule | undefined {
  // In a host, a value is one label: no dot of its own, and no star.
  const inHost = placeholdersIn(rule.host).map((name) => String(scope[name]));
  const host = inHost.every((value) => /^[a-z0-9-]+$/.test(value)) ? fill(rule.host, scope) : undefined;
  const segments = mapAll(rule.segments, (segment): Segment | undefined => {
    if (typeof segment === "string") return segment;
    const text = fill(segment.text, scope);
    // A slash is one segment or two, by the server; only the config itself may take that risk.
    const addsSlash = text?.split("/").length !== segment.text.split("/").length;
    // An empty value would turn `/orders/{{id}}` into the list of all orders.
    const vanishes = placeholdersIn(segment.text).some((name) => scope[name] === "");
    return text === undefined || addsSlash || vanishes || !checkSegment(text).ok ? undefined : { text };
  });
  const query = rule.query && bindShape(rule.query, scope);
  const json = rule.json && bindShape(rule.json, scope);
  if (host === undefined || !segments || (rule.query && !query) || (rule.json && !json)) return undefined;
  return { ...rule, host, segments, query, json, text: fill(rule.text, scope) ?? rule.text };
}

export function hostMatches(pattern: string, host: string): boolean {
  return pattern.startsWith("*") ? host.endsWith(pattern.slice(1)) : host === pattern;
}

export function originMatches(rule: Origin, origin: Origin): boolean {
  return rule.scheme === origin.scheme && rule.port === origin.port && hostMatches(rule.host, origin.host);
}

// npm asks for a scoped package as `@scope%2fname`. Read as one segment or two, it stays under `**`.
const NPM_PACKAGE = /^@[\w.-]+\/[\w.-]+$/;

export function pathMatches(pattern: readonly Segment[], segments: readonly string[]): boolean {
  if (pattern.at(-1) !== "rest" && segments.length !== pattern.length) return false;
  return pattern.every((part, index) => {
    const segment = segments[index];
    if (part === "rest")
      return segments.slice(index).every((text) => !text.includes("/") || NPM_PACKAGE.test(text));
    // A front proxy that decodes the path would end it at an escaped ? or #.
    return part === "one" ? /^[^/?#]+$/.test(segment ?? "") : segment === part.text;
  });
}
