import { sha256 } from "../../lib/ids.ts";
import { readBody } from "../policy/network/body.ts";
import { urlOf } from "../policy/network/target.ts";
import { mapTexts } from "../policy/network/text-fields.ts";
import type { Target } from "../types/request.ts";
import type { Upload } from "./upload.ts";

/** A valid JSON body, with its text fields made inert for the place that `url` names. */
export type InertBody = (json: string, url: string) => string;

/** A JSON upload as it leaves under `markdown: inert`. Its `content` holds both forms. */
export function inertUpload(
  upload: Upload,
  target: Target,
  inertBody: InertBody,
  redact: (text: string) => string,
): Upload {
  const url = urlOf(target);
  const written = upload.bytes.toString();
  const sent = inertBody(written, url);
  if (sent === written) return upload;

  // The record would not know a secret that Markdown's escapes have split, so it is taken out first.
  const text = redact(written) === written ? sent : inertBody(mapTexts(written, redact), url);
  const bytes = Buffer.from(sent);
  return {
    ...upload,
    bytes,
    content: { ...upload.content, bytes: bytes.length, sha256: sha256(bytes), text, written },
    body: () => readBody(bytes, "application/json", undefined),
  };
}
