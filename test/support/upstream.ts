// A stand-in for any outside HTTP service. It remembers what really reached it.
import { createServer, type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from "node:http";
import { createServer as createTlsServer } from "node:https";
import type { AddressInfo, Server, Socket } from "node:net";
import { onTestFinished } from "vitest";
import { Authority } from "../../src/core/egress/authority.ts";

export interface Seen {
  method: string;
  url: string;
  headers: IncomingHttpHeaders;
  body: Buffer;
}

type Handler = (seen: Seen, response: ServerResponse) => unknown;

/** With `tls`, it serves HTTPS under that name, signed by the authority in `ca`. */
export async function startUpstream(handle: Handler = (_, response) => response.end("ok"), tls?: string) {
  const requests: Seen[] = [];
  const listener = async (request: IncomingMessage, response: ServerResponse) => {
    const chunks = await request.toArray().catch(() => undefined);
    if (!chunks) return;
    const seen = {
      method: request.method!,
      url: request.url!,
      headers: request.headers,
      body: Buffer.concat(chunks),
    };
    requests.push(seen);
    await handle(seen, response);
  };
  const authority = new Authority();
  const server = tls ? createTlsServer(authority.credentialsFor(tls), listener) : createServer(listener);
  const counts = { connections: 0 };
  server.on("connection", () => counts.connections++);
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  const { port } = server.address() as AddressInfo;
  return {
    url: tls ? `https://${tls}:${port}` : `http://127.0.0.1:${port}`,
    port,
    ca: authority.certificate,
    requests,
    counts,
    close: () => new Promise((resolve) => server.close(resolve).closeAllConnections()),
  };
}

/** One that closes when the current test ends. */
export async function upstream(handle?: Handler, tls?: string) {
  const started = await startUpstream(handle, tls);
  onTestFinished(async () => void (await started.close()));
  return started;
}

/** Starts a server of a test's own making, which closes when the test ends. */
export async function listening(server: Server) {
  const sockets: Socket[] = [];
  server.on("connection", (socket) => sockets.push(socket.on("error", () => undefined)));
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  const { port } = server.address() as AddressInfo;
  return { port, url: `http://127.0.0.1:${port}` };
}

export async function freePort() {
  const { port, close } = await startUpstream();
  await close();
  return port;
}
