import { type IncomingMessage, request as httpRequest } from "node:http";
import { request as httpsRequest } from "node:https";
import { ByteCollector } from "../../../lib/bytes.ts";

export const MAX_ANSWER_BYTES = 64 * 1024;

export type Answer = { status: number; body: string; retryAfter: string | undefined };

/** One POST. It follows no redirect, which would hand a signed request to whoever the answer names. */
export async function post(
  url: URL,
  headers: Record<string, string>,
  body: Buffer,
  timeoutMs: number,
): Promise<Answer> {
  const signal = AbortSignal.timeout(timeoutMs);
  const request = (url.protocol === "https:" ? httpsRequest : httpRequest)(url, {
    method: "POST",
    headers: {
      ...headers,
      "Content-Type": "application/json",
      "Content-Length": body.length,
      "User-Agent": "bulkhead",
    },
    agent: false,
    signal,
  });
  try {
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      request.on("response", resolve).on("error", reject).end(body);
    });
    return {
      status: response.statusCode ?? 0,
      body: await readStart(response),
      retryAfter: response.headers["retry-after"],
    };
  } catch (error) {
    throw signal.aborted ? new Error("no answer in time") : error;
  } finally {
    request.destroy();
  }
}

async function readStart(response: AsyncIterable<Buffer>): Promise<string> {
  const bytes = new ByteCollector();
  for await (const chunk of response) {
    bytes.push(chunk);
    if (bytes.length >= MAX_ANSWER_BYTES) break;
  }
  return bytes.take().toString("utf8", 0, MAX_ANSWER_BYTES);
}
