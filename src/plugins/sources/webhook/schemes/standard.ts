import { createPublicKey, verify as verifySignature } from "node:crypto";
import type { Delivery, Scheme, Verification } from "../../../../contracts/scheme.ts";
import { BODY_AND_TIME } from "../../../../core/verify/body-signature.ts";
import { event, idMissing, withJson } from "../../../../core/verify/event.ts";
import {
  outsideWindow,
  signatureInvalid,
  signatureMissing,
  timestampInvalid,
  timestampMissing,
} from "../../../../core/verify/refusals.ts";
import {
  decodeExactly,
  hmac,
  hmacMatches,
  isTimestamp,
  type Signed,
  unixSeconds,
  valuesAfter,
} from "../../../../core/verify/signature.ts";
import { UsageError } from "../../../../lib/errors.ts";

const ED25519_KEY_BYTES = 32;
const MAX_CHALLENGE_LENGTH = 256;

/** Standard Webhooks, under its own header names or Svix's. */
export const standard: Scheme = {
  covers: () => BODY_AND_TIME,

  checkSecret(secret) {
    if (secret.startsWith("whsk_")) {
      return "The secret is the sender's private key (whsk_). Use its public key, which starts with whpk_.";
    }
    if (secret.startsWith("whpk_")) {
      return publicKey(secret)
        ? undefined
        : "The public key is not whpk_ and the base64 of 32 bytes. Copy it again from the sender.";
    }
    return sharedKey(secret)
      ? undefined
      : 'The secret is not whsec_ and base64. Copy it again from the sender, or make one: echo "whsec_$(openssl rand -base64 32)"';
  },

  verify(delivery) {
    const challenge = delivery.header("webhook-challenge");
    if (challenge !== undefined) return answerChallenge(challenge, delivery.secrets);
    const isSvix = !delivery.header("webhook-signature") && delivery.header("svix-signature");
    return verifyStandard(delivery, isSvix ? "svix" : "webhook");
  },

  sign({ secret, id, nowMs, body }) {
    const key = sharedKey(secret);
    if (!key)
      throw new UsageError(
        "A public key (whpk_) cannot sign. Use a shared secret, which starts with whsec_.",
      );
    const timestamp = unixSeconds(nowMs);
    return {
      "webhook-id": id,
      "webhook-timestamp": timestamp,
      "webhook-signature": `v1,${hmac(key, [`${id}.${timestamp}.`, body]).toString("base64")}`,
    };
  },
};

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

/** Never the bytes of a public key, which anyone could then sign with: base64 has no underscore. */
export function sharedKey(secret: string): Buffer | undefined {
  return decodeExactly(secret.replace(/^whsec_/, ""), "base64");
}

function sharedKeys(secrets: readonly string[]): Buffer[] {
  return secrets.flatMap((secret) => sharedKey(secret) ?? []);
}

function publicKey(secret: string): Buffer | undefined {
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

/**
 * The specification asks for an answer whether or not the request is signed. The answer is made with
 * a derived key, so an outsider cannot have a delivery signed by sending it as the challenge.
 */
function answerChallenge(challenge: string, secrets: readonly string[]): Verification {
  const refuse = (code: string, message: string): Verification => ({
    kind: "refused",
    status: 400,
    code,
    message,
    signed: false,
  });
  if (challenge.length > MAX_CHALLENGE_LENGTH) {
    return refuse(
      "challenge_invalid",
      `The webhook-challenge header is too long. Send at most ${MAX_CHALLENGE_LENGTH} characters.`,
    );
  }
  const [newest] = sharedKeys(secrets);
  if (!newest) {
    return refuse(
      "challenge_unsupported",
      "A challenge cannot be answered with a public key. Give the trigger a whsec_ secret.",
    );
  }
  const response = hmac(hmac(newest, ["wev-v1"]), [challenge]).toString("base64");
  return {
    kind: "handshake",
    headers: { "webhook-challenge-response": `v1,${response}` },
    body: { status: "ignored" },
  };
}
