import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { refusal, verify } from "../test/plugins/sources/webhook/deliveries.ts";

// Others published these vectors, so they are kept beside the repository and not in it.
const { vectors } = JSON.parse(
  readFileSync(new URL("../../shared/fixtures/webhooks/vectors.json", import.meta.url), "utf8"),
);

const NOT_JSON = {
  "github-docs": refusal(400, "body_unreadable", true),
  "slack-docs": { kind: "event", payload: { command: "/webhook-collect", user_name: "roadrunner" } },
};

describe.each(vectors)("$name", ({ name, scheme, secret, publicKey, now, headers, body, valid }) => {
  const answer = (sent, ageSeconds = 0) =>
    verify(scheme.replace(/-v1a?$/, ""), headers, sent, {
      secrets: [secret ?? publicKey],
      nowMs: ((now ?? 0) + ageSeconds) * 1000,
    });

  test("gets the right answer", () => {
    const want = valid ? (NOT_JSON[name] ?? { kind: "event", payload: JSON.parse(body) }) : { status: 401 };
    expect(answer(body)).toMatchObject(want);
  });

  test("is refused with one bit changed", () => {
    const tampered = Buffer.from(body);
    tampered[tampered.length >> 1] ^= 1;
    expect(answer(tampered)).toMatchObject(refusal(401, "signature_invalid", false));
  });

  if (valid && now !== undefined) {
    test("is refused outside the window, on either side", () => {
      expect(answer(body, 301)).toMatchObject(refusal(401, "timestamp_stale", true));
      expect(answer(body, -301)).toMatchObject(refusal(401, "timestamp_future", true));
    });
  }
});
