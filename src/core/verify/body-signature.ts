import type { Delivery, Refusal, Signing } from "../../contracts/scheme.ts";
import { signatureInvalid, signatureMissing } from "./refusals.ts";
import { hmac, hmacMatches } from "./signature.ts";

/** The commonest form: one header with the hex HMAC-SHA256 of the body, and an id that is not signed. */
export interface BodySignature {
  header: string;
  prefix: string;
  idHeader: string;
}

export const BODY_ONLY = { signsTime: false, signsBody: true };
export const BODY_AND_TIME = { signsTime: true, signsBody: true };

export function checkBodySignature(
  { header, prefix }: BodySignature,
  delivery: Delivery,
  signed: Buffer = delivery.body,
): Refusal | undefined {
  const value = delivery.header(header);
  // A forge whose hook has no secret sends the bare prefix.
  if (value === undefined || value === prefix) return signatureMissing(header);
  const good =
    value.startsWith(prefix) && hmacMatches([value.slice(prefix.length)], delivery.secrets, [signed]);
  return good ? undefined : signatureInvalid(header);
}

export function signBody(form: BodySignature, { secret, id, body }: Signing): Record<string, string> {
  return { [form.header]: form.prefix + hmac(secret, [body]).toString("hex"), [form.idHeader]: id };
}
