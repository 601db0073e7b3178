import { lookup } from "node:dns/promises";
import { request as httpRequest } from "node:http";
import { request as httpsRequest } from "node:https";
import { connect, isIP, type Socket } from "node:net";
import { networkInterfaces } from "node:os";
import { connect as connectTls, createSecureContext, rootCertificates, type SecureContext } from "node:tls";
import { BulkheadError, EXIT } from "../../lib/errors.ts";
import { addressProblem } from "../../policy/network/address.ts";
import { hostMatches } from "../../policy/network/rule.ts";
import type { Origin } from "../../policy/network/target.ts";

const CONNECT_TIMEOUT_MS = 15_000;

export interface DialerSettings {
  proxy?: URL;
  noProxy: readonly string[];
  /** PEM text, trusted beside the usual authorities. */
  ca?: string;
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

  constructor(private readonly settings: DialerSettings) {}

  async dial(origin: Origin, exactHost: boolean): Promise<Socket> {
    const { host, port } = origin;
    const proxy = this.#proxyFor(host);
    // Behind a proxy, outside names often do not resolve here. An exact one is then the proxy's to find.
    const addresses = await this.#resolve(host).catch((error: unknown) => {
      if (proxy && exactHost) return [];
      throw error;
    });
    const ownAddresses = Object.values(networkInterfaces()).flatMap(
      (list) => list?.map(({ address }) => address) ?? [],
    );
    const context = { exactHost, ownPorts: this.settings.ownPorts(), ownAddresses };
    const problem = addresses.map((address) => addressProblem(address, port, context)).find(Boolean);
    if (problem !== undefined) throw new AddressRefused(`${host} leads to ${problem}.`);

    const socket = await (proxy ? this.#tunnel(proxy, origin) : connectTo(host, port, addresses));
    if (origin.scheme === "http") return socket;
    const servername = isIP(host) ? undefined : host;
    return opened(
      connectTls({ socket, host, servername, secureContext: this.#context(), rejectUnauthorized: true }),
      "secureConnect",
    );
  }

  #proxyFor(host: string): URL | undefined {
    const isLocal = /^(localhost|127\.[\d.]+|::1)$/.test(host);
    return isLocal || this.settings.noProxy.some((pattern) => hostMatches(pattern, host))
      ? undefined
      : this.settings.proxy;
  }

  async #resolve(host: string): Promise<string[]> {
    if (isIP(host)) return [host];
    return this.settings.resolve?.(host) ?? (await lookup(host, { all: true })).map(({ address }) => address);
  }

  #context(): SecureContext {
    const { ca } = this.settings;
    return (this.#trust ??= createSecureContext(ca === undefined ? {} : { ca: [...rootCertificates, ca] }));
  }

  #tunnel(proxy: URL, { host, port }: Origin): Promise<Socket> {
    const path = `${host.includes(":") ? `[${host}]` : host}:${port}`;
    const login = Buffer.from(`${decodeURIComponent(proxy.username)}:${decodeURIComponent(proxy.password)}`);
    const headers = {
      host: path,
      ...(proxy.username && { "proxy-authorization": `Basic ${login.toString("base64")}` }),
    };
    const options = { method: "CONNECT", path, headers, agent: false, timeout: CONNECT_TIMEOUT_MS };
    const tls = { secureContext: this.#context(), servername: isIP(proxy.hostname) ? "" : proxy.hostname };
    const request =
      proxy.protocol === "https:"
        ? httpsRequest(proxy.origin, { ...options, ...tls })
        : httpRequest(proxy.origin, options);
    return new Promise((resolve, reject) => {
      request
        .on("error", reject)
        .on("timeout", () => request.destroy(new Error("the upstream proxy did not answer")));
      request.on("connect", ({ statusCode }, socket) => {
        if (statusCode === 200) return resolve(socket.setTimeout(0));
        socket.destroy();
        reject(new Error(`the upstream proxy answered ${statusCode}`));
      });
      request.end();
    });
  }
}

/** Dials the very addresses that were checked, so that a second look-up cannot give others. */
function connectTo(host: string, port: number, addresses: readonly string[]): Promise<Socket> {
  const found = addresses.map((address) => ({ address, family: isIP(address) }));
  if (found.length === 0) throw new Error("the name has no address");
  return opened(
    connect({
      host,
      port,
      noDelay: true,
      autoSelectFamily: true,
      lookup: (_host, _options, done) => setImmediate(done, null, found),
    }),
    "connect",
  );
}

function opened(socket: Socket, event: string): Promise<Socket> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(
      () => socket.destroy(new Error("it did not answer within 15s")),
      CONNECT_TIMEOUT_MS,
    );
    socket.once("close", () => clearTimeout(timer)).once("error", reject);
    socket.once(event, () => {
      clearTimeout(timer);
      resolve(socket);
    });
  });
}
