import { unescape } from "node:querystring";
import { isJsonObject, type Json, parseJson } from "../../lib/json.ts";

/** What a server could read from a request's body. */
export type Body =
  | { kind: "none" }
  /** A type from which servers take no parameters, such as a git pack. */
  | { kind: "opaque" }
  | { kind: "json"; value: Json; keys: string[] }
  | { kind: "form"; keys: string[] }
  | { kind: "unreadable"; reason: string };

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
  if (format === "opaque") return { kind: "opaque" };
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
  const json = parseJson(bytes);
  const keys = json.ok && isJsonObject(json.value) ? Object.keys(json.value) : [];
  if (format === "json") return json.ok ? { kind: "json", value: json.value, keys } : unreadable(json.reason);
  // Some servers try JSON whatever the type says, and some split a form on semicolons too.
  const formKeys = bytes
    .toString("latin1")
    .split(/[&;]/)
    .map((pair) => unescape(pair.split("=", 1)[0] ?? ""));
  return { kind: "form", keys: [...formKeys, ...keys] };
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
      /^[\w-]+: form-data; name="([^"\\\r\n]*)"(?:; filename="[^"\\\r\n;]*")?\r\n(?![ \t])/.exec(line) ?? [];
    if (name === undefined) return unreadable('names a part in an unusual way. Use `form-data; name="..."`');
    keys.push(unescape(name));
  }
  return /^content-id\s*:/im.test(text) ? unreadable("names a part by Content-ID") : { kind: "form", keys };
}

function unreadable(reason: string): Body {
  return { kind: "unreadable", reason };
}
