import type { Scheme, Schemes } from "../../../contracts/scheme.ts";
import { BODY_ONLY, checkBodySignature, signBody } from "../../../core/verify/body-signature.ts";
import { event, withJson } from "../../../core/verify/event.ts";
import { unwrapPayload } from "../../../core/verify/form.ts";
import { atOnce } from "../../../lib/slices.ts";

export const schemes: Schemes = { gitea: giteaLike("Gitea"), forgejo: giteaLike("Forgejo") };

/** Of a form, only the decoded JSON is signed, so a capture stays valid however it is encoded again. */
function giteaLike(brand: string): Scheme {
  const form = { header: `X-${brand}-Signature`, prefix: "", idHeader: `X-${brand}-Delivery` };
  return {
    curl: () => ({ headers: [`${form.header}: $sig`] }),

    covers: () => BODY_ONLY,

    verify(delivery) {
      // At once, since a body that has proved nothing may not take a place among those that wait.
      const json = atOnce(unwrapPayload(delivery.body));
      return (
        checkBodySignature(form, delivery, json) ??
        withJson({ body: json, header: delivery.header }, (payload) =>
          event(payload, delivery.header(form.idHeader), [json]),
        )
      );
    },

    sign: (signing) => signBody(form, { ...signing, body: atOnce(unwrapPayload(signing.body)) }),
  };
}
