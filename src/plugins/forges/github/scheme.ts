import type { Scheme, Schemes } from "../../../contracts/scheme.ts";
import { BODY_ONLY, checkBodySignature, signBody } from "../../../core/verify/body-signature.ts";
import { event, withDecoded, withJson } from "../../../core/verify/event.ts";
import { unwrapPayload } from "../../../core/verify/form.ts";
import { pick } from "../../../lib/json.ts";

const FORM = { header: "X-Hub-Signature-256", prefix: "sha256=", idHeader: "X-GitHub-Delivery" };

/** GitHub signs a form as it is sent. Its older SHA-1 header is never read. */
const github: Scheme = {
  curl: () => ({ headers: [`${FORM.header}: sha256=$sig`] }),

  covers: () => BODY_ONLY,

  verify(delivery) {
    const refusal = checkBodySignature(FORM, delivery);
    if (refusal) return refusal;
    const { body } = delivery;
    // Nothing reads a form again once it is verified, so its JSON takes its place.
    return withDecoded(body, unwrapPayload(body, body), (json) =>
      withJson({ body: json, header: delivery.header }, (payload) =>
        // X-GitHub-Event is not signed, so a ping is known by its body.
        typeof pick(payload, "zen") === "string"
          ? { kind: "ping", reason: "GitHub's ping: the hook and its secret work." }
          : event(payload, delivery.header(FORM.idHeader), [json]),
      ),
    );
  },

  sign: (signing) => signBody(FORM, signing),
};

export const schemes: Schemes = { github };
