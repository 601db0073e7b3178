import { request as httpRequest, type IncomingMessage } from "node:http";
import { request as httpsRequest } from "node:https";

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
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of response) {
    chunks.push(chunk);
    size += chunk.length;
    if (size >= MAX_ANSWER_BYTES) break;
  }
  return Buffer.concat(chunks).toString("utf8", 0, MAX_ANSWER_BYTES);
}
