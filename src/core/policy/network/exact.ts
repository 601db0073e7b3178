import { isUtf8 } from "node:buffer";
import { sha256 } from "../../../lib/ids.ts";
import type { JsonObject } from "../../../lib/json.ts";
import { fail, ok, type Result } from "../../../lib/result.ts";
import { formatSize } from "../../../lib/units.ts";
import type { RequestAction } from "../../types/request.ts";

export const MAX_ASKED_BODY_BYTES = 1e6;

/** The headers and the body as they would leave, whatever type the agent says that the body has. */
export function exactRequest({ sent, content: recorded }: RequestAction): Result<JsonObject> {
  if (!sent?.body || sent.body.length > MAX_ASKED_BODY_BYTES)
    return fail(`its body is over ${formatSize(MAX_ASKED_BODY_BYTES)}`);
  const { headers, body } = sent;
  if (body.length === 0) return ok({ headers });
  // A rewritten body is shown as the record has it, with secrets taken out before the rewriting.
  const text = recorded?.written === undefined ? undefined : recorded.text;
  const content: JsonObject = isUtf8(body)
    ? { text: text ?? body.toString() }
    : { base64: body.toString("base64") };
  return ok({ headers, body: { bytes: body.length, sha256: sha256(body), ...content } });
}
