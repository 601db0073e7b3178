import { Agent, type IncomingMessage, request as httpRequest } from "node:http";
import type { Duplex, Readable } from "node:stream";
import { codeOf } from "../../lib/errors.ts";
import { authorityOf, type Origin, type Target } from "../../policy/network/target.ts";
import type { Dialer } from "./dialer.ts";
import type { Headers } from "./headers.ts";

const IDLE_MS = 10 * 60_000;

export interface UpstreamRequest {
  method: string;
  target: Target;
  headers: Headers;
  body: Buffer;
  /** What follows `body`, for an upload too large to hold. */
  rest?: Readable;
  exactHost: boolean;
  signal: AbortSignal;
}

export type Forward = (request: UpstreamRequest) => Promise<IncomingMessage>;

/** One turn's connections to the outside. No other turn shares them, since a login can stick to one. */
export class Upstream {
  readonly #pools = new Map<string, Agent>();

  constructor(private readonly dialer: Dialer) {}

  /** Follows no redirect: the client does that, as a new request under the rules. */
  readonly forward: Forward = ({ method, target, headers, body, rest, exactHost, signal }) => {
    const framing = rest
      ? !("content-length" in headers) && { "transfer-encoding": "chunked" }
      : (body.length > 0 || /^P/.test(method)) && { "content-length": String(body.length) };
    const request = httpRequest({
      agent: this.#poolFor(target, exactHost),
      method,
      path: target.raw,
      // Plain bytes can be searched for secrets as they pass.
      headers: { ...headers, ...framing, host: authorityOf(target), "accept-encoding": "identity" },
      timeout: IDLE_MS,
      signal,
    });
    return new Promise((resolve, reject) => {
      request
        .on("response", resolve)
        .on("timeout", () => request.destroy(new Error("it sent nothing for 10m")));
      request
        .on("upgrade", (_, socket) => socket.destroy())
        .on("close", () => reject(new Error("it closed the connection")));
      request.on("error", (error) => {
        // The server closed an idle connection just as it was reused. Only a read is safe to send twice.
        const isStale =
          request.reusedSocket && codeOf(error) === "ECONNRESET" && (method === "GET" || method === "HEAD");
        if (isStale) resolve(this.forward({ method, target, headers, body, exactHost, signal }));
        else reject(error);
      });
      if (!rest) return void request.end(body);
      request.write(body);
      rest.pipe(request);
    });
  };

  close(): void {
    for (const pool of this.#pools.values()) pool.destroy();
  }

  /** A connection that an exact rule opened to a private address must not serve a wildcard rule. */
  #poolFor(origin: Origin, exactHost: boolean): Agent {
    const key = `${origin.scheme} ${authorityOf(origin)} ${exactHost}`;
    const pool = this.#pools.get(key) ?? new DialingAgent(() => this.dialer.dial(origin, exactHost));
    this.#pools.set(key, pool);
    return pool;
  }
}

class DialingAgent extends Agent {
  constructor(private readonly dial: () => Promise<Duplex>) {
    super({ keepAlive: true, timeout: 30_000 });
  }

  override createConnection(
    _options: unknown,
    done?: (error: Error | null, socket: Duplex) => void,
  ): undefined {
    this.dial().then(
      (socket) => done?.(null, socket),
      // Node reads no socket when there is an error.
      (error: Error) => done?.(error, undefined as never),
    );
  }
}
