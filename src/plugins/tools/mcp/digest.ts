import { sha256 } from "../../../lib/ids.ts";
import { isJsonObject, type Json, type JsonObject, writeJson } from "../../../lib/json.ts";

const SHOWN = ["name", "title", "description", "inputSchema", "outputSchema", "annotations"];

/** A tool as a turn sees it. Nothing is shown that the digest does not cover. */
export function shownTool(tool: JsonObject): JsonObject {
  return Object.fromEntries(Object.entries(tool).filter(([key]) => SHOWN.includes(key)));
}

export function toolDigest(tool: JsonObject): string {
  return `sha256:${sha256(canonical(shownTool(tool)))}`;
}

/** With sorted keys, since some servers order them afresh at each start. */
function canonical(value: Json): string {
  if (Array.isArray(value)) return `[${value.map(canonical).join(",")}]`;
  if (!isJsonObject(value)) return writeJson(value);
  const entries = Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1));
  return `{${entries.map(([key, item]) => `${JSON.stringify(key)}:${canonical(item)}`).join(",")}}`;
}
