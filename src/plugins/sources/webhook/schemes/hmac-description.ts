import { z } from "zod";
import type { SettingsProblem } from "../../../../contracts/scheme.ts";
import { quote } from "../../../../lib/text.ts";

const headerName = z
  .string()
  .regex(/^[\w-]{1,100}$/, "Write a header name, such as X-Signature, with no colon.");
const prefix = z.string().regex(/^[\x20-\x7e]{0,50}$/, "Write at most 50 ASCII characters, such as sha256=.");

export const hmacDescription = z.strictObject({
  header: headerName.describe("The header that holds the signature."),
  prefix: prefix.optional().describe("The text before the signature in that header, such as sha256=."),
  algorithm: z.enum(["sha256", "sha384", "sha512", "sha1"]).optional().describe("The hash. Default: sha256."),
  encoding: z
    .enum(["hex", "base64", "base64url"])
    .optional()
    .describe("How the signature is written. Default: hex."),
  secret_encoding: z
    .enum(["text", "hex", "base64"])
    .optional()
    .describe("How the secret becomes the key. Default: text, its UTF-8 bytes."),
  signed: z
    .string()
    .max(200)
    .optional()
    .describe("What is signed: fixed text with {{body}}, {{timestamp}} and {{id}}. Default: {{body}}."),
  timestamp_header: headerName
    .optional()
    .describe("The header that holds {{timestamp}}. It may be the signature's."),
  timestamp_prefix: prefix.optional().describe("The text before the time in that header, such as t=."),
  timestamp_unit: z
    .enum(["seconds", "milliseconds"])
    .optional()
    .describe("The unit of the time. Default: seconds."),
  id_header: headerName
    .optional()
    .describe("The header that holds the delivery id, signed as {{id}} or not."),
  id_field: z
    .string()
    .min(1)
    .optional()
    .describe("The dotted path of the delivery id in the body, if no header has it."),
});

export type HmacDescription = z.infer<typeof hmacDescription>;

const PLACEHOLDERS = ["{{body}}", "{{timestamp}}", "{{id}}"];

/** `signed`, cut into placeholders and the fixed text between them. */
export function piecesOf({ signed = "{{body}}" }: HmacDescription): string[] {
  return signed
    .split(/(\{\{[^{}]*\}\})/)
    .map((piece) => piece.replace(/^\{\{\s*(\w+)\s*\}\}$/, "{{$1}}"))
    .filter((piece) => piece !== "");
}

export function checkDescription(description: HmacDescription): SettingsProblem[] {
  const problems: SettingsProblem[] = [];
  const report = (key: keyof HmacDescription, message: string): void => {
    problems.push({ key: `hmac.${key}`, message });
  };
  const pieces = piecesOf(description);
  const { header, timestamp_header: timeHeader, id_header: idHeader } = description;

  for (const piece of pieces.filter((piece) => piece.includes("{{") && !PLACEHOLDERS.includes(piece))) {
    report("signed", `${quote(piece)} is not a placeholder. Use ${PLACEHOLDERS.join(", ")}.`);
  }
  if (pieces.filter((piece) => piece === "{{body}}").length !== 1) {
    report(
      "signed",
      `"signed" must hold {{body}} once, or anyone could change the event. Write it like "{{timestamp}}.{{body}}".`,
    );
  }
  if (pieces.includes("{{timestamp}}")) {
    if (timeHeader === undefined) report("signed", `{{timestamp}} has no source. Add "timestamp_header".`);
  } else {
    for (const key of ["timestamp_header", "timestamp_prefix", "timestamp_unit"] as const) {
      if (description[key] === undefined) continue;
      report(
        key,
        `A time that is not signed stops no replay. Put {{timestamp}} in "signed", or remove "${key}".`,
      );
    }
  }
  if (sameHeader(timeHeader, header) && !(description.prefix && description.timestamp_prefix)) {
    report(
      "timestamp_header",
      `The time and the signature share a header. Tell them apart with "timestamp_prefix" and "prefix".`,
    );
  }
  if (pieces.includes("{{id}}") && idHeader === undefined)
    report("signed", `{{id}} has no source. Add "id_header".`);
  if (sameHeader(idHeader, header) || sameHeader(idHeader, timeHeader)) {
    report("id_header", "The id cannot share a header with the signature or the time. Name its own header.");
  }
  if (idHeader !== undefined && description.id_field !== undefined) {
    report("id_field", `A delivery has one id. Remove "id_header" or "id_field".`);
  }
  return problems;
}

export function sameHeader(a: string | undefined, b: string | undefined): boolean {
  return a !== undefined && a.toLowerCase() === b?.toLowerCase();
}
