import { isUtf8 } from "node:buffer";
import { percentDecode } from "../../../../core/verify/form.ts";
import { fail, ok, type Result } from "../../../../lib/result.ts";
import type { Steps } from "../../../../lib/slices.ts";
import { quote } from "../../../../lib/text.ts";

const MAX_FORM_FIELDS = 100;

/** A reason reads on from "The body ...". */
export function* parseForm(body: Buffer): Steps<Result<Record<string, string>>> {
  const pairs = body.toString("latin1").split("&", MAX_FORM_FIELDS + 1);
  if (pairs.length > MAX_FORM_FIELDS) return fail(`has more than ${MAX_FORM_FIELDS} form fields`);
  const fields = new Map<string, string>();
  for (const pair of pairs) {
    const equals = pair.indexOf("=");
    if (equals < 1) return fail("is neither a JSON object nor a form");
    const name = yield* decodeField(pair.slice(0, equals));
    const value = yield* decodeField(pair.slice(equals + 1));
    if (name === undefined || value === undefined) return fail("is not valid UTF-8");
    if (fields.has(name)) return fail(`repeats the field ${quote(name)}`);
    fields.set(name, value);
  }
  return ok(Object.fromEntries(fields));
}

function* decodeField(encoded: string): Steps<string | undefined> {
  const bytes = yield* percentDecode(Buffer.from(encoded, "latin1"));
  return isUtf8(bytes) ? bytes.toString() : undefined;
}
