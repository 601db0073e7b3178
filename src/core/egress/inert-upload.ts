import { sha256 } from "../../lib/ids.ts";
import { mapTexts } from "../markdown/fields.ts";
import { readBody } from "../policy/network/body.ts";
import { urlOf } from "../policy/network/target.ts";
import type { Target } from "../types/request.ts";
import type { Upload } from "./upload.ts";

/** A JSON upload as it leaves under `markdown: inert`. Its `content` holds both forms. */
export async function inertUpload(
  upload: Upload,
  target: Target,
  redact: (text: string) => string,
): Promise<Upload> {
  const { inertBody } = await import("../markdown/inert.ts");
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
