import { unescape } from "node:querystring";
import { isJsonObject, parseJson } from "../../../lib/json.ts";
import type { Body } from "../../types/request.ts";

const MAX_KEYS = 100_000;
const TOO_MANY_KEYS = `has over ${MAX_KEYS} keys`;
/** What a lenient JSON parser skips: white space, byte order marks, and the zeros of UTF-16. */
const JSON_START = /^[\s\0\xef\xbb\xbf\xfe\xff]*(\{|$)/;

type Format = "json" | "form" | "multipart" | "opaque";

/** With no type, some servers read a form. Others look for a word anywhere in the type. */
export function formatOf(contentType: string | undefined): Format {
  const type = (contentType ?? "").trim().toLowerCase();
  const found = (["json", "urlencoded", "multipart"] as const).find((word) => type.includes(word));
  return type === "" || found === "urlencoded" ? "form" : (found ?? "opaque");
}

export function readBody(
  bytes: Buffer,
  contentType: string | undefined,
  contentEncoding: string | undefined,
): Body {
  if (bytes.length === 0) return { kind: "none" };
  const format = formatOf(contentType);
  // Some servers try JSON whatever the type says.
  const couldBeJson = JSON_START.test(bytes.toString("latin1", 0, 1024));
  if (format === "opaque") return { kind: "opaque", ...(couldBeJson && { couldBeJson }) };
  if (contentEncoding !== undefined && contentEncoding.toLowerCase() !== "identity") {
    return unreadable("is compressed, so its keys cannot be checked. Send it uncompressed");
  }
  if (format === "multipart") return readMultipart(bytes, contentType ?? "");
  const plainType =
    format === "json" ? /^application\/([\w.-]+\+)?json/ : /^application\/x-www-form-urlencoded/;
  const type = (contentType ?? "").trim().toLowerCase();
  if (
    type !== "" &&
    !(plainType.test(type) && /^(; *charset="?utf-?8"?)?$/.test(type.replace(plainType, "")))
  ) {
    return unreadable("has a Content-Type that servers read differently. Send application/json, in UTF-8");
  }
  const json = format === "json" || couldBeJson ? readJson(bytes) : undefined;
  if (json && (format === "json" || json.kind !== "json")) return json;

  // Some servers split a form on semicolons too.
  const pairs = bytes.toString("latin1").split(/[&;]/, MAX_KEYS + 1);
  if (pairs.length > MAX_KEYS) return unreadable(TOO_MANY_KEYS);
  const names = pairs.map((pair) => pair.split("=", 1)[0] ?? "");
  if (names.some((name) => /%u[0-9a-f]{4}/i.test(name))) return unreadable("spells a key with %u");
  return { kind: "form", keys: [...names.map((name) => unescape(name)), ...(json?.keys ?? [])] };
}

function readJson(bytes: Buffer): Extract<Body, { kind: "json" | "unreadable" }> {
  const json = parseJson(bytes);
  if (!json.ok) return unreadable(json.reason);
  const keys = isJsonObject(json.value) ? Object.keys(json.value) : [];
  if (keys.length > MAX_KEYS) return unreadable(TOO_MANY_KEYS);
  return { kind: "json", value: json.value, keys };
}

/** Takes every line that any parser could read as a part's name, wherever it stands. */
function readMultipart(bytes: Buffer, contentType: string): Body {
  if (
    !/^multipart\/form-data; *boundary="?[\w'()+./:=?-]+"?$/i.test(contentType.trim()) ||
    /json|urlencoded/i.test(contentType)
  ) {
    return unreadable("is multipart, but not plain multipart/form-data");
  }
  const text = bytes.toString("latin1");
  const keys: string[] = [];
  for (const { index } of text.matchAll(/content-disposition/gi)) {
    const line = text.slice(index, index + 1024);
    const [, name] =
      /^[\w-]+: form-data; name="([^"\\\r\n;=]*)"(?:; filename="[^"\\\r\n;]*")?\r\n(?![ \t])/.exec(line) ??
      [];
    if (name === undefined) return unreadable('names a part in an unusual way. Use `form-data; name="..."`');
    if (keys.push(unescape(name)) > MAX_KEYS) return unreadable(TOO_MANY_KEYS);
  }
  return /^content-id\s*:/im.test(text) ? unreadable("names a part by Content-ID") : { kind: "form", keys };
}

function unreadable(reason: string): Extract<Body, { kind: "unreadable" }> {
  return { kind: "unreadable", reason };
}
