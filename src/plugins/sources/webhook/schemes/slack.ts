import type { Delivery, Scheme, Verification } from "../../../../contracts/scheme.ts";
import { BODY_AND_TIME } from "../../../../core/verify/body-signature.ts";
import { event, idAt, withDecoded, withJson } from "../../../../core/verify/event.ts";
import { bodyUnreadable } from "../../../../core/verify/refusals.ts";
import { isJsonObject, type Json } from "../../../../lib/json.ts";
import { withKey } from "../../../../lib/large-json/view.ts";
import { parseForm } from "./slack-form.ts";
import { signTimed, type TimedSignature, verifyTimed } from "./timed-signature.ts";

const FORM: TimedSignature = {
  header: "X-Slack-Signature",
  prefix: "v0=",
  timeHeader: "X-Slack-Request-Timestamp",
  lead: (time) => `v0:${time}:`,
};

export const slack: Scheme = {
  curl: () => ({
    signed: "v0:$now:$body",
    headers: ["X-Slack-Request-Timestamp: $now", "X-Slack-Signature: v0=$sig"],
  }),

  covers: () => BODY_AND_TIME,

  verify: (delivery) => verifyTimed(FORM, delivery, () => read(delivery)),

  sign: (signing) => signTimed(FORM, signing),
};

/** Events are JSON, slash commands are forms, and interactions are JSON in a form. Content-Type is not signed. */
function read({ body, header }: Delivery): Verification {
  const classifyBody = (payload: Json): Verification => classify(payload, body);
  if (!/^\w+=/.test(body.toString("latin1", 0, 100))) return withJson({ body, header }, classifyBody);
  const classifyForm = (payload: Json): Verification => {
    const verified = classifyBody(payload);
    // Slack shows a command's answer to the user, and takes a modal's for an order that it cannot read.
    return verified.kind === "event" ? { ...verified, wantsNoBody: true } : verified;
  };
  return withDecoded(body, parseForm(body), (form) => {
    if (!form.ok) return bodyUnreadable(form.reason);
    return form.value.payload === undefined
      ? classifyForm(form.value)
      : withJson({ body: Buffer.from(form.value.payload), header }, classifyForm);
  });
}

function classify(payload: Json, body: Buffer): Verification {
  if (!isJsonObject(payload)) return event(payload, undefined, [body]);
  if (payload.type === "url_verification") {
    const { challenge } = payload;
    return typeof challenge === "string"
      ? { kind: "handshake", headers: {}, body: { challenge } }
      : bodyUnreadable('is a url_verification with no "challenge" text');
  }
  if (payload.ssl_check === "1") return { kind: "ping", reason: "Slack's certificate check." };
  if (payload.type === "app_rate_limited") {
    return { kind: "ping", reason: "Slack says that it is dropping events: the app is over its rate limit." };
  }
  // `token` is Slack's older credential for the same purpose, and a turn holds no secret.
  return event(withKey(payload, "token", undefined), idAt(payload, "event_id"), [body]);
}
