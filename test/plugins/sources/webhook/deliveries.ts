import { createHash, createHmac } from "node:crypto";
import { createServer } from "node:http";
import { onTestFinished } from "vitest";
import { verifyDelivery } from "../../../../src/plugins/sources/webhook/verify.ts";
import { SCHEMES } from "../../../support/schemes.ts";

export const NOW = 1_800_000_000;
export const KEY = Buffer.from("a made-up key of thirty-two bytes");
export const SECRET = `whsec_${KEY.toString("base64")}`;
export const OTHER_SECRET = `whsec_${Buffer.from("another made-up key for rotation").toString("base64")}`;

export const mac = (key, text, encoding = "hex", algorithm = "sha256") =>
  createHmac(algorithm, key).update(text).digest(encoding);
export const digestKey = (text) => `sha256:${createHash("sha256").update(text).digest("hex")}`;
export const refusal = (status, code, signed) => ({ kind: "refused", status, code, signed });
export const isRepeatOf = (first, second) => second.keys.some((key) => first.keys.includes(key));

/** Takes a scheme's name or its settings, and headers in any case. An undefined header is left out. */
export function verify(scheme, headers, body, { secrets = [SECRET], nowMs = NOW * 1000 } = {}) {
  const present = Object.entries(headers).filter(([, value]) => value !== undefined);
  return verifyDelivery({
    scheme: SCHEMES[scheme.scheme ?? scheme],
    settings: typeof scheme === "string" ? { scheme } : scheme,
    secrets,
    windowMs: 300_000,
    nowMs,
    headers: Object.fromEntries(present.map(([name, value]) => [name.toLowerCase(), [value].flat()])),
    body: Buffer.from(body),
  });
}

/** A loopback server that keeps each request, and gives the nth to the nth answer. Later ones get a 200. */
export async function receiver(...answers) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const body = Buffer.concat(await request.toArray());
    const answer = answers[requests.length] ?? (() => response.end('{"status":"accepted"}'));
    requests.push({ path: request.url, headers: request.headersDistinct, body });
    answer(response);
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => {
    server.close();
    server.closeAllConnections();
  });
  return { url: `http://127.0.0.1:${server.address().port}/hooks/ci`, requests };
}
