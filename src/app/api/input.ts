import type { IncomingMessage } from "node:http";
import type { HonoRequest } from "hono";
import { z } from "zod";
import { readUpTo } from "../../lib/bytes.ts";
import { type Json, parseJson } from "../../lib/json.ts";
import { quote } from "../../lib/text.ts";
import { HttpError } from "./site.ts";

const MAX_BODY_BYTES = 64 * 1024;

export function searchOf({ url = "" }: IncomingMessage): URLSearchParams {
  return new URLSearchParams(/\?(.*)/s.exec(url)?.[1]);
}

/** Hono would pass a broken escape on as it is. */
export function readParams(request: HonoRequest<string>): unknown {
  try {
    decodeURIComponent(request.path);
  } catch {
    throw new HttpError(400, "input_invalid", "The path has a broken percent-escape.");
  }
  return request.param();
}

export function readQuery(request: IncomingMessage): Record<string, string> {
  const search = searchOf(request);
  const repeated = [...search.keys()].find((key) => search.getAll(key).length > 1);
  if (repeated === undefined) return Object.fromEntries(search);
  throw new HttpError(400, "input_invalid", `The query repeats ${quote(repeated)}. Give it once.`);
}

/** No body counts as an empty object. */
export async function readJsonBody(request: IncomingMessage): Promise<Json> {
  const bytes = await readUpTo(request.iterator({ destroyOnReturn: false }), MAX_BODY_BYTES);
  if (!bytes)
    throw new HttpError(413, "body_too_large", "The body is over 64 KiB. Send less.", {
      connection: "close",
    });
  if (bytes.length === 0) return {};
  if (!/^application\/json\b/i.test(request.headers["content-type"] ?? ""))
    throw new HttpError(415, "body_not_json", "Send the body as application/json.");
  const json = parseJson(bytes);
  if (json.ok) return json.value;
  throw new HttpError(400, "input_invalid", `The body ${json.reason}.`);
}

/** Unknown keys are refused: a mistyped filter must not quietly list everything. */
export function checked<Schema extends z.ZodObject>(
  place: "path" | "query" | "body",
  schema: Schema | undefined,
  value: unknown,
): z.output<Schema> {
  const result = (schema ?? z.object()).strict().safeParse(value);
  if (result.success) return result.data as z.output<Schema>; // strictness changes no type
  const faults = result.error.issues.map(({ path, message }) => `${[place, ...path].join(".")}: ${message}.`);
  throw new HttpError(400, "input_invalid", faults.slice(0, 5).join(" "));
}
