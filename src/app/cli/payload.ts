import { decodeText } from "../../lib/decode.ts";
import { UsageError } from "../../lib/errors.ts";
import { type Json, parseJson } from "../../lib/json.ts";
import { readPayloadFile } from "./options.ts";

/** Reads `--payload FILE` as one JSON value, however the file was saved. */
export async function readPayload(file: string): Promise<Json> {
  const text = decodeText(await readPayloadFile(file));
  if (!text.ok) throw new UsageError(`The payload ${file} ${text.reason}`);
  const json = parseJson(text.value);
  if (!json.ok)
    throw new UsageError(
      `The payload ${file} ${json.reason}. It must hold one JSON value, as the sender posts it.`,
    );
  return json.value;
}
