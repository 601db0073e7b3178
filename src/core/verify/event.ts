import type { Delivery, Refusal, Verification } from "../../contracts/scheme.ts";
import { sha256 } from "../../lib/ids.ts";
import { isNumber, type Json, parseJson, pick } from "../../lib/json.ts";
import { LARGE_JSON_LENGTH } from "../../lib/large-json/pieces.ts";
import { parseLarge } from "../../lib/large-json/read.ts";
import type { Result } from "../../lib/result.ts";
import { atOnce, inSlices, type Steps } from "../../lib/slices.ts";
import { bodyText } from "./body.ts";
import { bodyUnreadable, unverified } from "./refusals.ts";
import type { Signed } from "./signature.ts";

export const ID_RULE = `1 to 200 visible ASCII characters, without { [ or "`;

/**
 * An id is signed next to the body, with only a dot or a colon between them. It may hold those, but
 * nothing that opens a JSON value, so the start of a body cannot be passed off as the end of an id.
 */
export function isDeliveryId(text: string): boolean {
  return /^[\x21-\x7e]{1,200}$/.test(text) && !/[{["]/.test(text);
}

export function idMissing(header: string): Refusal {
  return unverified(
    "id_missing",
    `The ${header} header is missing. Send an id that is new for each event and the same on each retry.`,
  );
}

/** The id that a sender put in a verified payload, if it is usable. */
export function idAt(payload: Json, path: string): string | undefined {
  const value = pick(payload, path);
  const text = isNumber(value) && /^-?\d+$/.test(String(value)) ? String(value) : value;
  return typeof text === "string" && isDeliveryId(text) ? text : undefined;
}

/**
 * The digest is a key even where the id is signed. Whoever holds a capture can change an unsigned
 * id, or split the signed bytes into id, time and body at other places, but cannot change the bytes.
 */
export function event(payload: Json, id: string | undefined, ...signed: [Signed, ...Signed[]]): Verification {
  if (id !== undefined && !isDeliveryId(id)) {
    const message = `The delivery id cannot be used. Send ${ID_RULE}.`;
    return { kind: "refused", status: 400, code: "id_invalid", message, signed: true };
  }
  const digests = new Set(signed.map((bytes) => `sha256:${sha256(...bytes)}`));
  const keys = id === undefined ? [...digests] : [`id:${id}`, ...digests];
  return { kind: "event", payload, deliveryId: id ?? null, keys };
}

/** Only for bytes whose signature has been verified. */
export function withJson(
  { body, header }: Pick<Delivery, "body" | "header">,
  use: (payload: Json) => Verification,
): Verification {
  const text = bodyText(body, header);
  const verdict = (parsed: Result<Json>): Verification =>
    parsed.ok ? use(parsed.value) : bodyUnreadable(parsed.reason);
  if (!text.ok) return verdict(text);
  const { length } = text.value;
  return length > LARGE_JSON_LENGTH
    ? { kind: "large", length, read: () => inSlices(parseLarge(text.value)).then(verdict) }
    : verdict(parseJson(text.value));
}

/** Only for a verified body, which `decode` works on before `use` can read it. A long one waits its turn first. */
export function withDecoded<T>(
  { length }: Buffer,
  decode: Steps<T>,
  use: (decoded: T) => Verification,
): Verification {
  if (length <= LARGE_JSON_LENGTH) return use(atOnce(decode));
  const read = async (): Promise<Verification> => {
    const verified = use(await inSlices(decode));
    // To wait for a second turn would be to wait for itself.
    return verified.kind === "large" ? verified.read() : verified;
  };
  return { kind: "large", length, read };
}
