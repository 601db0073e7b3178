import { lookup } from "node:dns/promises";
import { readFileSync } from "node:fs";
import { request as httpRequest } from "node:http";
import { connect, isIP, type Socket } from "node:net";
import { networkInterfaces } from "node:os";
import { connect as connectTls, createSecureContext, rootCertificates, type SecureContext } from "node:tls";
import { BulkheadError, EXIT } from "../../lib/errors.ts";
import { isLoopback } from "../../lib/loopback.ts";
import { addressProblem } from "../policy/network/address.ts";
import { hostMatches } from "../policy/network/rule.ts";
import { originOf } from "../policy/network/target.ts";
import type { Origin } from "../types/request.ts";
import { basicLogin } from "./headers.ts";

const CONNECT_TIMEOUT_MS = 15_000;
const SILENCE_MS = 10 * 60_000;

export interface DialerSettings {
  proxy?: URL;
  noProxy: readonly string[];
  /** PEM text, trusted beside the usual authorities. */
  ca?: string;
  /** How long a server may send nothing, once it has a request. */
  silenceMs?: number;
  /** The ports on which Bulkhead listens. */
  ownPorts(): readonly number[];
  resolve?(host: string): Promise<string[]>;
}

export class AddressRefused extends BulkheadError {
  constructor(message: string) {
    super("address_not_allowed", message, EXIT.refused);
  }
}

/** Opens connections for requests that a rule has already allowed. No name is looked up before that. */
export class Dialer {
  #trust: SecureContext | undefined;
  #wildcardLookups: Promise<unknown> = Promise.resolve();
  /** The last of them for each turn, which is known by its signal. */
  readonly #lookupsOf = new WeakMap<AbortSignal, Promise<unknown>>();

  constructor(private readonly settings: DialerSettings) {}

  get silenceMs(): number {
    return this.settings.silenceMs ?? SILENCE_MS;
  }

  /** A connection to the origin itself. `signal` gives up a dial, and leaves an open connection alone. */
  async dial(origin: Origin, exactHost: boolean, signal?: AbortSignal): Promise<Socket> {
    const { host, port } = origin;
    const proxy = this.#proxyFor(host);
    const addresses = await this.#checkedAddresses(origin, exactHost, signal);
    // Given a wildcard's name, the proxy would look it up again, and might be told a private address.
    const checked = addresses.find((address) => isIP(address) === 4) ?? addresses[0];
    const socket = await (proxy
      ? this.#tunnel(proxy, exactHost || checked === undefined ? host : checked, port, signal)
      : connectTo(host, port, addresses, signal));
    return origin.scheme === "http" ? socket : this.#secure(socket, host, signal);
  }

  /**
   * Many proxies refuse CONNECT to any port but 443. So plain HTTP to an exact host is handed to
   * the proxy as a request, with these headers, over `dialRelay`. Otherwise this returns undefined.
   */
  relayHeaders({ scheme, host }: Origin, exactHost: boolean): Record<string, string> | undefined {
    const proxy = this.#proxyFor(host);
    return proxy && exactHost && scheme === "http" ? loginTo(proxy) : undefined;
  }

  async dialRelay(origin: Origin, signal?: AbortSignal): Promise<Socket> {
    const proxy = this.#proxyFor(origin.host);
    if (!proxy) throw new Error("no upstream proxy serves it");
    await this.#checkedAddresses(origin, true, signal);
    return this.#connectProxy(proxy, signal);
  }

  async #checkedAddresses(
    { host, port }: Origin,
    exactHost: boolean,
    signal?: AbortSignal,
  ): Promise<string[]> {
    // Behind a proxy, outside names often do not resolve here. An exact one is then the proxy's to find.
    const mayBeUnknown = exactHost && this.#proxyFor(host) !== undefined;
    const addresses = await inTime(this.#resolve(host, exactHost, signal), signal).catch((error: unknown) => {
      if (mayBeUnknown) return [];
      throw error;
    });
    signal?.throwIfAborted();
    if (addresses.length === 0 && !mayBeUnknown) throw new Error("the name has no address");
    const ownAddresses = Object.values(networkInterfaces()).flatMap(
      (list) => list?.map(({ address }) => address) ?? [],
    );
    const context = { exactHost, ownPorts: this.settings.ownPorts(), ownAddresses };
    const problem = addresses.map((address) => addressProblem(address, port, context)).find(Boolean);
    if (problem !== undefined) throw new AddressRefused(`${host} leads to ${problem}.`);
    return addresses;
  }

  #proxyFor(host: string): URL | undefined {
    return isLoopback(host) || this.settings.noProxy.some((pattern) => hostMatches(pattern, host))
      ? undefined
      : this.settings.proxy;
  }

  async #resolve(host: string, exactHost: boolean, signal?: AbortSignal): Promise<string[]> {
    if (isIP(host)) return [host];
    const find = async (): Promise<string[]> => {
      signal?.throwIfAborted();
      return (
        this.settings.resolve?.(host) ?? (await lookup(host, { all: true })).map(({ address }) => address)
      );
    };
    if (exactHost) return find();
    // Node has two threads for look-ups. Names that turns chose, which may never answer, get one of
    // them, and each turn has one place in its queue.
    const before = (signal && this.#lookupsOf.get(signal)) ?? Promise.resolve();
    const found = before.then(() => {
      const next = this.#wildcardLookups.then(find);
      this.#wildcardLookups = next.catch(() => undefined);
      return next;
    });
    if (signal)
      this.#lookupsOf.set(
        signal,
        found.catch(() => undefined),
      );
    return found;
  }

  #secure(socket: Socket, host: string, signal?: AbortSignal): Promise<Socket> {
    const { ca } = this.settings;
    // A list of authorities replaces Node's own, the extra ones included.
    this.#trust ??= createSecureContext(
      ca === undefined ? {} : { ca: [...rootCertificates, ...extraAuthorities(), ca] },
    );
    const servername = isIP(host) ? undefined : host;
    const options = { socket, host, servername, secureContext: this.#trust, rejectUnauthorized: true };
    return opened(connectTls(options), "secureConnect", signal);
  }

  async #connectProxy(proxy: URL, signal?: AbortSignal): Promise<Socket> {
    const { scheme, host, port } = originOf(proxy);
    const socket = await opened(connect({ host, port, noDelay: true }), "connect", signal);
    return scheme === "http" ? socket : this.#secure(socket, host, signal);
  }

  async #tunnel(proxy: URL, host: string, port: number, signal?: AbortSignal): Promise<Socket> {
    const socket = await this.#connectProxy(proxy, signal);
    const path = `${host.includes(":") ? `[${host}]` : host}:${port}`;
    const headers = { host: path, connection: "keep-alive", ...loginTo(proxy) };
    const answered = new Promise<number | undefined>((resolve, reject) => {
      httpRequest({ method: "CONNECT", path, headers, createConnection: () => socket })
        .on("error", reject)
        .on("connect", ({ statusCode }) => resolve(statusCode))
        .end();
    });
    try {
      const status = await inTime(answered, signal);
      if (status !== 200) throw new Error(`the upstream proxy answered ${status} to CONNECT ${path}`);
      return socket;
    } catch (error) {
      socket.destroy();
      throw error;
    }
  }
}

function loginTo(proxy: URL): Record<string, string> {
  const login = basicLogin(proxy);
  return login === undefined ? {} : { "proxy-authorization": login };
}

function extraAuthorities(): string[] {
  try {
    return [readFileSync(process.env.NODE_EXTRA_CA_CERTS ?? "", "utf8")];
  } catch {
    return []; // unset, or Node warned of it at start
  }
}

/** Dials the very addresses that were checked, so that a second look-up cannot give others. */
function connectTo(
  host: string,
  port: number,
  addresses: readonly string[],
  signal?: AbortSignal,
): Promise<Socket> {
  const found = addresses.map((address) => ({ address, family: isIP(address) }));
  const socket = connect({
    host,
    port,
    noDelay: true,
    autoSelectFamily: true,
    lookup: (_host, _options, done) => setImmediate(done, null, found),
  });
  return opened(socket, "connect", signal);
}

async function opened(socket: Socket, event: string, signal?: AbortSignal): Promise<Socket> {
  try {
    await inTime(new Promise((resolve, reject) => socket.on("error", reject).once(event, resolve)), signal);
    return socket;
  } catch (error) {
    socket.destroy();
    throw error;
  }
}

/** A turn's end must not wait for a server that never answers. */
function inTime<T>(step: Promise<T>, signal?: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const giveUp = (): void => reject(new Error("the turn ended"));
    const timer = setTimeout(
      () => reject(new Error("it did not answer within 15s")),
      CONNECT_TIMEOUT_MS,
    ).unref();
    if (signal?.aborted) giveUp();
    signal?.addEventListener("abort", giveUp);
    void step.then(resolve, reject).finally(() => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", giveUp);
    });
  });
}
