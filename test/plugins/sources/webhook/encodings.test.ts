import { brotliCompressSync, gzipSync } from "node:zlib";
import { afterAll, beforeAll, expect, test } from "vitest";
import { turnOps } from "../../../../src/engine/turns/sql.ts";
import { HOOK_SECRET, Project } from "../../../support/project.ts";
import { mac } from "./deliveries.ts";

const JSON_TEXT = '{"name":"café"}';
const utf16 = (text: string) => Buffer.from(text, "utf16le");
const latin1 = Buffer.from(JSON_TEXT, "latin1");
const charset = (name: string) => ({ "content-type": `application/json; charset=${name}` });

let bulkhead: Project, url: string;
beforeAll(async () => {
  const webhook = { scheme: "github", secret: { env: "HOOK_SECRET" } };
  bulkhead = new Project({ triggers: { t: { agent: "shell", webhook, prompt: "true" } } });
  ({ url } = await bulkhead.serve());
});
afterAll(() => bulkhead.close());

async function send(body: Buffer, headers = {}, signed = body) {
  const signature = { "x-hub-signature-256": `sha256=${mac(HOOK_SECRET, signed)}` };
  const answer = await fetch(`${url}/hooks/t`, {
    method: "POST",
    body,
    headers: { ...headers, ...signature },
  });
  return { ...(await answer.json()), status: answer.status };
}

test.each([
  ["a byte-order mark", Buffer.from(`\ufeff${JSON_TEXT}`), {}],
  ["UTF-16", utf16(`\ufeff${JSON_TEXT}`), charset("utf-16")],
  ["big-endian UTF-16 with no mark", utf16(JSON_TEXT).swap16(), {}],
  ["Latin-1, by its charset", latin1, charset("ISO-8859-1")],
  ["UTF-8 whose unsigned charset was changed", Buffer.from(JSON_TEXT), charset("ISO-8859-1")],
  ["gzip", gzipSync(JSON_TEXT), { "content-encoding": "gzip" }],
  ["a form with a mark", Buffer.from(`payload=${encodeURIComponent(`\ufeff${JSON_TEXT}\n`)}`), {}],
])("a signed body in %s is read", async (_, body, headers) => {
  const answer = await send(body, headers);
  expect(answer.status).toBe(200);
  expect(await (await bulkhead.host()).store.run(turnOps.payloadOf, answer.turn)).toBe(JSON_TEXT);
});

test.each([
  ["is not valid UTF-8 (line 1)", latin1, {}],
  ['has the charset "Shift_JIS"', latin1, charset("Shift_JIS")],
  ['has the Content-Encoding "br"', brotliCompressSync(JSON_TEXT), { "content-encoding": "br" }],
  ["is a damaged gzip stream", gzipSync(JSON_TEXT).subarray(0, 20), {}],
  ["unpacks to over 25 MiB", gzipSync(" ".repeat(26 * 2 ** 20)), {}],
  ["it is a form", Buffer.from("name=x&user%5Bid%5D=1"), {}],
  ["it is XML", Buffer.from("<event/>"), {}],
])("the refusal says: %s", async (cause, body, headers) => {
  expect(await send(body, headers)).toMatchObject({
    status: 400,
    error: { message: expect.stringContaining(cause) },
  });
});

test("a body that was compressed after it was signed is refused, with that cause", async () => {
  const answer = await send(gzipSync(JSON_TEXT), { "content-encoding": "gzip" }, Buffer.from(JSON_TEXT));
  expect(answer).toMatchObject({
    status: 401,
    error: { message: expect.stringContaining("sign the compressed bytes") },
  });
});

test("a compressed payload file is named as the cause", async () => {
  const { code, stderr } = await bulkhead.cli([
    "run",
    "t",
    "--payload",
    bulkhead.write("e.gz", gzipSync(JSON_TEXT)),
  ]);
  expect([code, stderr]).toEqual([2, expect.stringContaining("is compressed with gzip")]);
});
