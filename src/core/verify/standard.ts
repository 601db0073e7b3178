// Standard Webhooks, which several senders follow, and by which the host signs its own.
import { createPublicKey, verify as verifySignature } from "node:crypto";
import type { Delivery, Signing, Verification } from "../../contracts/scheme.ts";
import { UsageError } from "../../lib/errors.ts";
import { event, idMissing, withJson } from "./event.ts";
import {
  outsideWindow,
  signatureInvalid,
  signatureMissing,
  timestampInvalid,
  timestampMissing,
} from "./refusals.ts";
import {
  decodeExactly,
  hmac,
  hmacMatches,
  isTimestamp,
  type Signed,
  unixSeconds,
  valuesAfter,
} from "./signature.ts";

const ED25519_KEY_BYTES = 32;

export function verifyStandard(delivery: Delivery, family: "webhook" | "svix"): Verification {
  const { header, secrets, body } = delivery;
  const signatures = header(`${family}-signature`);
  const timestamp = header(`${family}-timestamp`);
  const id = header(`${family}-id`);
  if (signatures === undefined) return signatureMissing(`${family}-signature`);
  if (timestamp === undefined) return timestampMissing(`The ${family}-timestamp header`);
  if (!isTimestamp(timestamp)) return timestampInvalid(`The ${family}-timestamp header`);
  if (id === undefined) return idMissing(`${family}-id`);

  const signed = [`${id}.${timestamp}.`, body];
  const good =
    hmacMatches(valuesAfter("v1,", signatures), sharedKeys(secrets), signed, { encoding: "base64" }) ||
    ed25519Matches(valuesAfter("v1a,", signatures), secrets, signed);
  if (!good) return signatureInvalid(`${family}-signature`);
  return (
    outsideWindow(Number(timestamp) * 1000, delivery) ??
    withJson(delivery, (payload) => event(payload, id, signed))
  );
}

export function signStandard({ secret, id, nowMs, body }: Omit<Signing, "settings">): Record<string, string> {
  const key = sharedKey(secret);
  if (!key)
    throw new UsageError("A public key (whpk_) cannot sign. Use a shared secret, which starts with whsec_.");
  const timestamp = unixSeconds(nowMs);
  return {
    "webhook-id": id,
    "webhook-timestamp": timestamp,
    "webhook-signature": `v1,${hmac(key, [`${id}.${timestamp}.`, body]).toString("base64")}`,
  };
}

/** Never the bytes of a public key, which anyone could then sign with: base64 has no underscore. */
export function sharedKey(secret: string): Buffer | undefined {
  return decodeExactly(secret.replace(/^whsec_/, ""), "base64");
}

export function sharedKeys(secrets: readonly string[]): Buffer[] {
  return secrets.flatMap((secret) => sharedKey(secret) ?? []);
}

export function publicKey(secret: string): Buffer | undefined {
  const key = secret.startsWith("whpk_") ? decodeExactly(secret.slice("whpk_".length), "base64") : undefined;
  return key?.length === ED25519_KEY_BYTES ? key : undefined;
}

function ed25519Matches(offered: readonly string[], secrets: readonly string[], signed: Signed): boolean {
  const signatures = offered.flatMap((text) => decodeExactly(text, "base64") ?? []);
  const keys = secrets.flatMap((secret) => publicKey(secret) ?? []);
  if (signatures.length === 0 || keys.length === 0) return false;
  const message = Buffer.concat(
    signed.map((piece) => (typeof piece === "string" ? Buffer.from(piece) : piece)),
  );
  return keys.some((raw) => {
    const key = createPublicKey({
      format: "jwk",
      key: { kty: "OKP", crv: "Ed25519", x: raw.toString("base64url") },
    });
    return signatures.some((signature) => verifySignature(null, message, key, signature));
  });
}
