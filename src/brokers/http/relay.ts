import type { IncomingMessage } from "node:http";
import { pipeline, type Transform } from "node:stream";
import { createBrotliDecompress, createGunzip, createInflate } from "node:zlib";
import { quote } from "../../lib/text.ts";
import type { Redactor } from "../../secrets/redactor.ts";
import type { BodyTap } from "../../watch/downloads.ts";
import type { Exchange } from "./exchange.ts";
import { downstreamHeaders, lengthLast } from "./headers.ts";
import { type ByteFilter, pump } from "./pump.ts";

const DECODERS = new Map<string, () => Transform>([
  ["gzip", createGunzip],
  ["x-gzip", createGunzip],
  ["deflate", createInflate],
  ["br", createBrotliDecompress],
]);
const MAX_ENCODINGS = 3;

export interface RelayOptions {
  redactor: Redactor;
  keepCookies: boolean;
  /** Runs before the search for secrets, and may change the length. */
  filter?: ByteFilter;
  tap?: BodyTap;
}

/** Streams an upstream's answer to the turn, with every known secret overwritten. */
export async function relayResponse(
  answer: IncomingMessage,
  { request, response, signal }: Exchange,
  { redactor, keepCookies, filter, tap }: RelayOptions,
): Promise<{ bytes: number; scrubbed: boolean }> {
  const status = answer.statusCode ?? 502;
  if (status < 200) {
    answer.destroy();
    throw new Error(`it answered with the status ${status}`);
  }
  const isEmpty =
    request.method === "HEAD" || status === 204 || status === 304 || answer.headers["content-length"] === "0";
  const encodings = `${answer.headers["content-encoding"] ?? ""},${answer.headers["transfer-encoding"] ?? ""}`
    .toLowerCase()
    .split(/[\s,]+/)
    .filter((name) => !isEmpty && !["", "identity", "chunked"].includes(name));
  if (encodings.length > MAX_ENCODINGS || encodings.some((name) => !DECODERS.has(name))) {
    answer.destroy();
    throw new Error(
      `its answer is encoded as ${quote(encodings.join(", "))}, which cannot be searched for secrets`,
    );
  }

  const plain = downstreamHeaders(answer.headers, keepCookies);
  // A header whose very name holds a secret is left out.
  const names = answer.rawHeaders.filter((text, index) => index % 2 === 0 && redactor.text(text) !== text);
  for (const name of names) delete plain[name.toLowerCase()];
  const headers = Object.fromEntries(
    Object.entries(plain).map(([name, value]) => [name, redactor.value(value)]),
  );
  if (encodings.length > 0) delete headers["content-encoding"];
  if (encodings.length > 0 || filter) delete headers["content-length"];
  response.writeHead(status, lengthLast(headers));
  if (!("content-length" in headers)) response.flushHeaders();

  const scrubber = redactor.scrubber();
  let bytes = 0;
  const counted: ByteFilter = {
    push: (chunk) => ((bytes += chunk.length), tap?.push(chunk), scrubber.push(chunk)),
    end() {
      const rest = scrubber.end();
      if (!scrubber.found) tap?.end();
      return rest;
    },
  };
  const decoders = encodings.reverse().flatMap((name) => DECODERS.get(name)?.() ?? []);
  // A failure reaches `pump` through the last decoder, which `pipeline` destroys with it.
  if (decoders.length > 0) pipeline([answer, ...decoders], () => undefined);
  await pump(decoders.at(-1) ?? answer, filter ? [filter, counted] : [counted], response, signal);
  return { bytes, scrubbed: scrubber.found };
}
