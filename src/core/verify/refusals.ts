import type { Delivery, Refusal } from "../../contracts/scheme.ts";
import { formatDuration } from "../../lib/units.ts";

/** Refuses a request whose sender is not known. */
export function unverified(code: string, message: string): Refusal {
  return { kind: "refused", status: 401, code, message, signed: false };
}

export function signatureMissing(header: string): Refusal {
  return unverified(
    "signature_missing",
    `The ${header} header is missing or empty. Give the sender this trigger's secret, and check that both use the same scheme.`,
  );
}

export function signatureInvalid(header: string): Refusal {
  return unverified(
    "signature_invalid",
    `The ${header} header does not match. Check that the sender has this trigger's secret, and that nothing on the way changes the body.`,
  );
}

export function timestampMissing(place: string): Refusal {
  return unverified("timestamp_missing", `${place} is missing. Send the time of signing there.`);
}

export function timestampInvalid(place: string, unit: "seconds" | "milliseconds" = "seconds"): Refusal {
  return unverified(
    "timestamp_invalid",
    `${place} is not one time. Send whole ${unit} since 1970, in digits.`,
  );
}

/** `reason` reads on from "The body ...". */
export function bodyUnreadable(reason: string): Refusal {
  const message = `The signature is good, but the body ${reason}. Send one JSON value, in UTF-8.`;
  return { kind: "refused", status: 400, code: "body_unreadable", message, signed: true };
}

/** For a time whose signature has been verified. */
export function outsideWindow(signedAtMs: number, { nowMs, windowMs }: Delivery): Refusal | undefined {
  const ageMs = nowMs - signedAtMs;
  // Asked this way round, so that NaN is outside.
  if (Math.abs(ageMs) <= windowMs) return undefined;
  const window = `outside the window of ${formatDuration(windowMs)}`;
  const refusal =
    ageMs > 0
      ? unverified(
          "timestamp_stale",
          `The delivery was signed ${formatDuration(ageMs)} ago, ${window}. Sign each attempt anew, and check both clocks.`,
        )
      : unverified(
          "timestamp_future",
          `The signed time is ${formatDuration(-ageMs)} ahead, ${window}. Check both clocks, and the unit of the timestamp.`,
        );
  return { ...refusal, signed: true };
}
