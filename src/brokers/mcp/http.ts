import { setMaxListeners } from "node:events";
import type { IncomingMessage } from "node:http";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import type { FetchLike } from "@modelcontextprotocol/sdk/shared/transport.js";
import type { HttpServer } from "../../config/mcp.ts";
import { codeOf, messageOf } from "../../lib/errors.ts";
import { formatSize } from "../../lib/units.ts";
import { within } from "../../lib/within.ts";
import { urlOf } from "../../policy/network/target.ts";
import { credentialHeader } from "../http/headers.ts";
import { Upstream } from "../http/upstream.ts";
import type { Broke, Link, McpContext } from "./link.ts";

const GOODBYE_MS = 1000;
/** A call that was given up on keeps its connection until the server ends it. */
const MAX_OPEN_REQUESTS = 128;
const READ_HEADERS = ["content-type", "mcp-session-id"];

/** One turn's session with a server elsewhere. Every request goes to its one URL, through the host's dialer. */
export function httpLink(server: HttpServer, { host }: McpContext, broke: Broke): Link {
  const { target, secret, secrets, limits } = server;
  const upstream = new Upstream(host.dialer);
  const ended = new AbortController();
  setMaxListeners(0, ended.signal);
  let total = 0;
  let open = 0;

  const refuse = (cause: string): Error => (broke(cause), new Error(cause));

  async function* bounded(answer: IncomingMessage): AsyncGenerator<Buffer> {
    let size = 0;
    for await (const chunk of answer as AsyncIterable<Buffer>) {
      if ((size += chunk.length) > limits.message)
        throw refuse(`sent a message over ${formatSize(limits.message)} (limits.message)`);
      if ((total += chunk.length) > limits.output) throw refuse("went over its limits.output");
      yield chunk;
    }
  }

  const fetch: FetchLike = async (_url, { method = "GET", headers, body } = {}) => {
    // The standing stream only carries what the server says unasked.
    if (method === "GET") return new Response(null, { status: 405 });
    if (++open > MAX_OPEN_REQUESTS && method !== "DELETE")
      throw refuse(`left ${MAX_OPEN_REQUESTS} requests unfinished`);
    const sent: Record<string, string> = { "user-agent": "bulkhead" };
    new Headers(headers).forEach((value, name) => (sent[name] = value));
    if (secret) {
      const value = host.vault.get(secrets.get(secret.name)?.id ?? secret.name);
      Object.assign(sent, Object.fromEntries([credentialHeader(secret, value, target)]));
    }
    const answer = await upstream.forward({
      method,
      target,
      headers: sent,
      body: Buffer.from(typeof body === "string" ? body : ""),
      exactHost: true,
      signal: ended.signal,
    });
    answer.once("close", () => open--);
    const status = answer.statusCode ?? 502;
    if (status >= 300) {
      answer.destroy();
      const hint =
        status < 400 ? ", a redirect, which is not followed" : status === 401 ? ". Check its `secret`" : "";
      throw refuse(`answered ${status}${hint}`);
    }
    const kept = READ_HEADERS.flatMap(
      (name) => answer.headersDistinct[name]?.map((value): [string, string] => [name, value]) ?? [],
    );
    if (status === 200) return new Response(streamOf(bounded(answer)), { status, headers: kept });
    answer.destroy();
    return new Response(null, { status: 202, headers: kept });
  };

  // A broken stream is not resumed, so that a server cannot keep the host dialling.
  const reconnectionOptions = {
    maxRetries: 0,
    initialReconnectionDelay: 0,
    maxReconnectionDelay: 0,
    reconnectionDelayGrowFactor: 1,
  };
  const transport = new StreamableHTTPClientTransport(new URL(urlOf(target)), { fetch, reconnectionOptions });
  transport.onerror = (error) => broke(causeOf(error));
  const close = transport.close.bind(transport);
  transport.close = async () => {
    await close();
    await within(GOODBYE_MS, transport.terminateSession());
    ended.abort();
    upstream.close();
  };
  return transport;
}

function causeOf(error: Error): string {
  // A parser's message quotes a piece of its input, which could be a piece of a secret.
  if (/^(SyntaxError|\$?ZodError)$/.test(error.name)) return "sent something that is not JSON-RPC";
  if (/^(SSE stream|Maximum reconnection)/.test(error.message)) return "broke off its answer";
  return `could not be used: ${messageOf(error) || codeOf(error)}`;
}

function streamOf(chunks: AsyncGenerator<Buffer>): ReadableStream<Uint8Array> {
  return new ReadableStream({
    async pull(controller) {
      const next = await chunks.next();
      if (next.done) controller.close();
      else controller.enqueue(next.value);
    },
    cancel: () => void chunks.return(undefined).catch(() => undefined),
  });
}
