// What every webhook scheme must do alike.
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { PLUGINS } from "../../src/plugins/index.ts";
import {
  digestKey,
  isRepeatOf,
  KEY,
  mac,
  NOW,
  OTHER_SECRET,
  refusal,
  SECRET,
  verify,
} from "../plugins/sources/webhook/deliveries.ts";
import { SCHEMES, signDelivery } from "../support/schemes.ts";

const BODY = `{"id": "d1", "event_id": "d1", "title": "café \\u003c", "webhookTimestamp": ${NOW * 1000}}`;
const standard = {
  "webhook-signature": `v1,${mac(KEY, `d1.${NOW}.${BODY}`, "base64")}`,
  "webhook-id": "d1",
  "webhook-timestamp": `${NOW}`,
};
const overBody = mac(SECRET, BODY);

// Headers are written out from each sender's description, the signature first, so signing is not its own judge.
const SAMPLES = [
  ["standard", { scheme: "standard" }, standard],
  [
    "agentsroom",
    { scheme: "agentsroom" },
    {
      "X-AgentsRoom-Signature": `v1=${mac(SECRET, `v1:${NOW}:d1:${BODY}`)}`,
      "X-AgentsRoom-Timestamp": `${NOW}`,
      "X-AgentsRoom-Delivery": "d1",
    },
  ],
  [
    "body-only agentsroom",
    { scheme: "agentsroom", body_only: true },
    { "X-AgentsRoom-Signature": `sha256=${overBody}`, "X-AgentsRoom-Delivery": "d1" },
  ],
  [
    "github",
    { scheme: "github" },
    { "X-Hub-Signature-256": `sha256=${overBody}`, "X-GitHub-Delivery": "d1" },
  ],
  ["gitea", { scheme: "gitea" }, { "X-Gitea-Signature": overBody, "X-Gitea-Delivery": "d1" }],
  ["forgejo", { scheme: "forgejo" }, { "X-Forgejo-Signature": overBody, "X-Forgejo-Delivery": "d1" }],
  ["gitlab", { scheme: "gitlab" }, standard],
  ["stripe", { scheme: "stripe" }, { "Stripe-Signature": `t=${NOW},v1=${mac(SECRET, `${NOW}.${BODY}`)}` }],
  [
    "slack",
    { scheme: "slack" },
    { "X-Slack-Signature": `v0=${mac(SECRET, `v0:${NOW}:${BODY}`)}`, "X-Slack-Request-Timestamp": `${NOW}` },
  ],
  ["linear", { scheme: "linear" }, { "Linear-Signature": overBody, "Linear-Delivery": "d1" }],
  ["sentry", { scheme: "sentry" }, { "Sentry-Hook-Signature": overBody, "Request-ID": "d1" }],
  [
    "hmac",
    {
      scheme: "hmac",
      hmac: {
        header: "X-Sig",
        signed: "{{id}}|{{timestamp}}|{{body}}",
        timestamp_header: "X-Time",
        id_header: "X-Id",
      },
    },
    { "X-Sig": mac(SECRET, `d1|${NOW}|${BODY}`), "X-Time": `${NOW}`, "X-Id": "d1" },
  ],
];

test("no two plug-ins bring a scheme, or a key, of one name", async () => {
  const brought = await Promise.all(PLUGINS.map((plugin) => plugin.schemes?.() ?? {}));
  expect(brought.flatMap(Object.keys)).toEqual(Object.keys(SCHEMES));
  const keys = Object.values(SCHEMES).flatMap(({ keys = {} }) => Object.keys(keys));
  expect(keys).toEqual([...new Set(keys)]);
});

test("every scheme has a sample", () => {
  expect(new Set(SAMPLES.map(([, settings]) => settings.scheme))).toEqual(new Set(Object.keys(SCHEMES)));
});

describe.each(SAMPLES)("%s", (_, settings, headers) => {
  const names = Object.keys(headers);
  const sign = (body, changes = {}) =>
    signDelivery({
      settings,
      secret: SECRET,
      id: "d1",
      nowMs: NOW * 1000,
      body: Buffer.from(body),
      ...changes,
    });
  const invalid = refusal(401, "signature_invalid", false);

  test("accepts a good delivery, keyed by id and digest", () => {
    expect(verify(settings, headers, BODY)).toEqual({
      kind: "event",
      payload: JSON.parse(BODY),
      deliveryId: "d1",
      keys: ["id:d1", expect.stringMatching(/^sha256:[0-9a-f]{64}$/)],
    });
  });

  test("signs as the sender does", () => {
    expect(sign(BODY)).toEqual(headers);
  });

  test("refuses the same JSON in other bytes", () => {
    expect(verify(settings, headers, JSON.stringify(JSON.parse(BODY)))).toMatchObject(invalid);
    expect(verify(settings, headers, `${BODY}\n`)).toMatchObject(invalid);
  });

  test("accepts any secret of a rotation, under the same keys, and no other secret", () => {
    const secrets = [OTHER_SECRET, SECRET];
    const first = verify(settings, headers, BODY);
    expect(verify(settings, headers, BODY, { secrets })).toEqual(first);
    expect(verify(settings, sign(BODY, { secret: OTHER_SECRET }), BODY, { secrets })).toEqual(first);
    expect(verify(settings, headers, BODY, { secrets: [OTHER_SECRET] })).toMatchObject(invalid);
    expect(verify(settings, headers, BODY, { secrets: [] })).toMatchObject(invalid);
  });

  test.each([undefined, ""])("refuses a signature header that is %o", (value) => {
    expect(verify(settings, { ...headers, [names[0]]: value }, BODY)).toMatchObject(
      refusal(401, "signature_missing", false),
    );
  });

  test("refuses a signature that is cut short or has text after it", () => {
    for (const value of [headers[names[0]].slice(0, -4), `${headers[names[0]]}zz`]) {
      expect(verify(settings, { ...headers, [names[0]]: value }, BODY)).toMatchObject(invalid);
    }
  });

  test.each(names)("refuses %s sent twice", (name) => {
    expect(verify(settings, { ...headers, [name]: [headers[name], headers[name]] }, BODY)).toMatchObject(
      refusal(401, "header_repeated", false),
    );
  });

  test("says that a body is unreadable only to a sender who signed it", () => {
    for (const body of ["", "{", '{"a":1,"a":2}', Buffer.from([0x22, 0xff, 0x22])]) {
      expect(verify(settings, sign(body), body)).toMatchObject(refusal(400, "body_unreadable", true));
      expect(verify(settings, headers, body)).toMatchObject(invalid);
    }
  });

  if (SCHEMES[settings.scheme].covers(settings).signsTime) {
    test.each([
      ["accepts the last moment of the window", 300_000, { kind: "event" }],
      ["refuses one moment later", 300_001, refusal(401, "timestamp_stale", true)],
      ["accepts a clock that is ahead by the window", -300_000, { kind: "event" }],
      ["refuses a clock that is further ahead", -300_001, refusal(401, "timestamp_future", true)],
    ])("%s", (_, ageMs, want) => {
      expect(verify(settings, headers, BODY, { nowMs: NOW * 1000 + ageMs })).toMatchObject(want);
    });
  } else {
    test("has no window, and knows a capture under a new id or none", () => {
      const later = (id) => verify(settings, { ...headers, [names[1]]: id }, BODY, { nowMs: NOW * 2000 });
      expect(later("d2").keys).toEqual(["id:d2", digestKey(BODY)]);
      expect(later(undefined)).toMatchObject({ deliveryId: null, keys: [digestKey(BODY)] });
    });
  }

  test("no change to a capture's headers makes it a new event", () => {
    const first = verify(settings, headers, BODY);
    const value = fc.oneof(
      fc.constant(undefined),
      fc.string(),
      fc.constantFrom("d2", `${NOW + 1}`, `0${NOW}`, `${NOW}.0`),
    );
    const name = fc.constantFrom(...names, "Content-Type", "X-GitHub-Event", "Linear-Timestamp");
    fc.assert(
      fc.property(name, value, (name, value) => {
        const second = verify(settings, { ...headers, [name]: value }, BODY);
        if (second.kind === "refused") return;
        expect(second.payload).toEqual(first.payload);
        expect(isRepeatOf(first, second)).toBe(true);
      }),
      { seed: 1, numRuns: 100 },
    );
  });
});

test("an empty secret verifies nothing", () => {
  expect(verify("gitea", { "X-Gitea-Signature": mac("", "{}") }, "{}", { secrets: [""] })).toMatchObject(
    refusal(401, "signature_invalid", false),
  );
});

test.each([
  ["accepts 200 characters", "a".repeat(200), { kind: "event" }],
  ["accepts dots, colons and slashes", "acme/app:17.2", { kind: "event" }],
  ["refuses 201 characters", "a".repeat(201), refusal(400, "id_invalid", true)],
  ["refuses a space", "a b", refusal(400, "id_invalid", true)],
  ["refuses a control character", "a\x9b2J", refusal(400, "id_invalid", true)],
])("the id check %s", (_, id, want) => {
  expect(verify("gitea", { "X-Gitea-Signature": overBody, "X-Gitea-Delivery": id }, BODY)).toMatchObject(
    want,
  );
});
