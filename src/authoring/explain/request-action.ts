import { readBody } from "../../core/policy/network/body.ts";
import { parseUrl } from "../../core/policy/network/target.ts";
import type { Action } from "../../core/types/action.ts";
import { type Json, writeJson } from "../../lib/json.ts";

/** A request as `decide` takes it. A URL that the broker would not read gives an action that is refused. */
export function requestAction(method: string, url: string, json?: Json): Action {
  const target = parseUrl(url);
  const summary = `${method} ${url}`;
  if (!target.ok)
    return {
      kind: "unfit",
      summary,
      code: "request_ambiguous",
      reason: `${summary} is refused: ${target.reason}.`,
    };
  const bytes = Buffer.from(json === undefined ? "" : writeJson(json));
  const body = readBody(bytes, "application/json", undefined);
  return { kind: "request", method, target: target.value, headerNames: [], body };
}
