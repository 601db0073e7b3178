import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { UsageError } from "../../../../src/lib/errors.ts";
import { buildBody } from "../../../../src/plugins/sources/webhook/envelope.ts";
import { MAX_ANSWER_BYTES } from "../../../../src/plugins/sources/webhook/post.ts";
import { sendDelivery } from "../../../../src/plugins/sources/webhook/send.ts";
import { SCHEMES } from "../../../support/schemes.ts";
import { NOW, receiver, SECRET, verify } from "./deliveries.ts";

const status =
  (code, headers = {}) =>
  (response) =>
    response.writeHead(code, headers).end("no");
const hangUp = (response) => response.destroy();

/** Sends on a clock that only waiting moves. */
function send(url, changes = {}, timeoutMs = 30_000) {
  let nowMs = NOW * 1000;
  const input = {
    url,
    scheme: "agentsroom",
    secret: SECRET,
    claims: { pr: "1" },
    payload: Buffer.from('{"pr":2}'),
    ...changes,
  };
  return sendDelivery(
    { ...input, schemes: SCHEMES },
    { now: () => nowMs, sleep: async (ms) => void (nowMs += ms), timeoutMs },
  );
}

describe("the body", () => {
  const build = (payload, claims = { pr: "1" }) => buildBody(claims, Buffer.from(payload)).toString();

  test("keeps the payload's own claims inside it, and its large numbers whole", () => {
    const payload = '{"claims":{"pr":"2"},"n":12345678901234567890}';
    expect(build(payload)).toBe(`{"claims":{"pr":"1"},"payload":${payload}}`);
  });

  test.each([
    '1,"claims":{"pr":"2"}',
    '1,"admin":true',
    '{}}{"claims":{"pr":"2"}',
    "{} {}",
    "",
    "text",
    '{"a":1,"a":2}',
  ])("refuses the payload %j, which is not one JSON value", (payload) =>
    expect(() => build(payload)).toThrow(UsageError),
  );

  test("holds exactly the given claims and payload", () => {
    fc.assert(
      fc.property(fc.string(), fc.json({ maxDepth: 4 }), (claim, payload) => {
        expect(JSON.parse(build(payload, { pr: claim }))).toEqual({
          claims: { pr: claim },
          payload: JSON.parse(payload),
        });
      }),
      { seed: 1 },
    );
  });

  test.each(["claims", "cl\\u0061ims", "Claims"])("with no claims, refuses a top-level %s key", (key) => {
    expect(() => build(`{"${key}":{"pr":"2"}}`, {})).toThrow("--claim KEY=VALUE");
  });

  test("with no claims, is the payload", () => {
    expect(build('{"a": {"claims": 1}}', {})).toBe('{"a": {"claims": 1}}');
  });

  test("is UTF-8 with no mark, however the file was saved", () => {
    const utf16 = () => Buffer.from('\ufeff"café"', "utf16le");
    for (const file of ['\ufeff"café"', utf16(), utf16().swap16()]) expect(build(file, {})).toBe('"café"');
    expect(() => build([0x22, 0xe9, 0x22])).toThrow("Save it as UTF-8");
  });

  test("counts the envelope toward the depth limit", () => {
    const deep = "[".repeat(64) + "]".repeat(64);
    expect(build(deep, {})).toBe(deep);
    expect(() => build(deep)).toThrow("nested deeper");
  });
});

test.each([
  ...["standard", "agentsroom", "github", "gitea", "forgejo", "gitlab", "stripe", "slack", "sentry"].map(
    (scheme) => [{ scheme }, SECRET],
  ),
  [{ scheme: "gitlab", plain_token: true }, "a-token"],
])("what is sent as %j verifies", async (settings, secret) => {
  const { url, requests } = await receiver();
  const sent = await send(url, { scheme: settings.scheme, secret, id: "run-7" });
  expect(sent).toEqual({ status: 200, body: '{"status":"accepted"}', attempts: 1, id: "run-7" });
  const [{ headers, body }] = requests;
  expect(verify(settings, headers, body, { secrets: [secret] }).payload).toEqual({
    claims: { pr: "1" },
    payload: { pr: 2 },
  });
});

test("retries a lost connection, a 5xx and a 429 with one id and a fresh signature", async () => {
  const { url, requests } = await receiver(hangUp, status(503), status(429, { "Retry-After": "7" }));
  const retries = [];
  const sent = await send(url, { onRetry: (retry) => retries.push(retry) });
  expect(sent).toMatchObject({ status: 200, attempts: 4 });
  expect(retries).toEqual([
    { attempt: 1, reason: "socket hang up", waitMs: 500 },
    { attempt: 2, reason: "HTTP 503", waitMs: 1000 },
    { attempt: 3, reason: "HTTP 429", waitMs: 7000 },
  ]);
  expect(requests.map(({ headers }) => headers["x-agentsroom-timestamp"][0] - NOW)).toEqual([0, 0, 1, 8]);
  for (const { headers, body } of requests)
    expect(verify("agentsroom", headers, body).deliveryId).toBe(sent.id);
});

test.each([
  [new Date((NOW + 20) * 1000).toUTCString(), 20_000],
  ["86400", 60_000],
  ["0", 500],
  ["soon", 500],
])("Retry-After: %s waits %i ms", async (value, want) => {
  const { url } = await receiver(status(503, { "Retry-After": value }));
  const waits = [];
  await send(url, { onRetry: ({ waitMs }) => waits.push(waitMs) });
  expect(waits).toEqual([want]);
});

test.each([400, 401, 422, 302, 307])("returns a %i at once, and follows no redirect", async (code) => {
  const { url, requests } = await receiver(status(code, { Location: "/elsewhere" }));
  expect(await send(url)).toMatchObject({ status: code, body: "no", attempts: 1 });
  expect(requests.map(({ path }) => path)).toEqual(["/hooks/ci"]);
});

test("returns the sixth failure", async () => {
  const { url } = await receiver(...Array(6).fill(status(500)));
  expect(await send(url)).toMatchObject({ status: 500, attempts: 6 });
});

test("after six attempts with no answer, names the id to send again with, and no credential", async () => {
  const { url, requests } = await receiver(...Array(6).fill(hangUp));
  const error = await send(`${url.replace("//", "//ci:hunter2@")}?key=hunter2`, { id: "run-7" }).catch(
    (error) => error,
  );
  expect(error).toMatchObject({ code: "send_failed", message: expect.stringContaining("--id run-7") });
  expect(error.message).not.toContain("hunter2");
  expect(requests).toHaveLength(6);
});

test.each([
  ["never answers", () => {}],
  ["never ends its answer", (response) => response.write("{")],
])("gives up on a server that %s", async (_, stall) => {
  const { url } = await receiver(...Array(6).fill(stall));
  await expect(send(url, {}, 30)).rejects.toThrow("no answer in time");
});

test("stops reading a long answer", async () => {
  const { url } = await receiver((response) => response.write("x".repeat(MAX_ANSWER_BYTES * 2)));
  expect((await send(url)).body).toHaveLength(MAX_ANSWER_BYTES);
});

test("does not retry a TLS failure", async () => {
  const { url } = await receiver();
  const retries = [];
  await expect(
    send(url.replace("http:", "https:"), { onRetry: (retry) => retries.push(retry) }),
  ).rejects.toThrow("speaks HTTPS");
  expect(retries).toEqual([]);
});

test.each([
  [{ scheme: "githib" }, 'Did you mean "github"?'],
  [{ scheme: "hmac" }, "described in a config"],
  [{ scheme: "linear" }, "cannot carry claims"],
  [{ url: "bulkhead.example/hooks/ci" }, "http or https"],
  [{ url: "localhost:7420" }, "http or https"],
  [{ secret: "" }, "empty"],
  [{ scheme: "standard", secret: "not base64!" }, "base64"],
  [{ id: "a\r\nX-Evil: 1" }, "cannot be a delivery id"],
  [{ id: "" }, "cannot be a delivery id"],
])("refuses %j before sending anything", async (changes, cause) => {
  const { url, requests } = await receiver();
  await expect(send(url, changes)).rejects.toMatchObject({
    code: "usage",
    message: expect.stringContaining(cause),
  });
  expect(requests).toEqual([]);
});
