import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { HostServices } from "../../core/run/context.ts";
import { BulkheadError, EXIT, messageOf } from "../../lib/errors.ts";
import { guardConnections } from "../../lib/http-server/connections.ts";
import {
  listen,
  type Listening,
  pathOf,
  sendError,
  serveHealth,
  SERVER_OPTIONS,
} from "../../lib/http-server/http.ts";
import { installPath } from "../../lib/install.ts";
import { credentialOps } from "../../oversight/people/sql.ts";
import { serveApi } from "./dispatch.ts";
import { appFile, redirect, sendText } from "./files.ts";
import { isOwnHost, localPath, SECURITY_HEADERS } from "./guards.ts";
import { Login } from "./login.ts";
import { collectMetrics, METRICS_TYPE } from "./metrics.ts";
import { HttpError, type Site } from "./route.ts";
import { identify } from "./sessions.ts";
import { viewOf } from "./view.ts";

const MAX_CONNECTIONS = 1024;

/** The operators' port. Only /healthz and /login are answered before the caller is known. */
export async function serveConsole(host: HostServices, hooksUrl: string): Promise<Listening> {
  const site: Site = {
    host,
    urls: { hooks: hooksUrl, console: "" },
    answered: new Map(),
    streams: new Map(),
  };
  const login = new Login(site);
  const metrics = collectMetrics(site);
  const appFolder = installPath("dist", "console");
  const open = new Set<AbortController>();

  const serve = async (
    request: IncomingMessage,
    response: ServerResponse,
    signal: AbortSignal,
  ): Promise<void> => {
    if (serveHealth(request, response)) return;
    if (!isOwnHost(host.config, request.headers.host))
      throw new HttpError(
        421,
        "host_unknown",
        "The console does not answer to this name. Set `console_url` to the URL that you use.",
      );
    const path = pathOf(request);
    if (/^\/login(\/|$)/.test(path)) return login.serve(request, response);

    const caller = await identify(site, request);
    const isApi = path.startsWith("/api/");
    if (!caller) {
      if (!isApi && request.method === "GET" && request.headers.accept?.includes("text/html"))
        return redirect(response, `/login?next=${encodeURIComponent(localPath(request.url))}`);
      const message =
        "Log in, or send a live token from `bulkhead tokens create` as `Authorization: Bearer`.";
      throw new HttpError(401, "unauthenticated", message, { "www-authenticate": "Bearer" });
    }
    if (isApi) return serveApi(site, caller, request, response, signal);
    if (!["GET", "HEAD"].includes(request.method ?? ""))
      throw new HttpError(405, "method_not_allowed", "Use GET.", { allow: "GET, HEAD" });
    if (path === "/metrics")
      return sendText(response, 200, METRICS_TYPE, await metrics(viewOf(site, caller)));
    const { type, bytes } = await appFile(appFolder, path);
    sendText(response, 200, type, bytes);
  };

  const server = createServer(SERVER_OPTIONS, (request, response) => {
    const ending = new AbortController();
    open.add(ending);
    response.setHeaders(new Map(Object.entries(SECURITY_HEADERS)));
    response.on("close", () => {
      open.delete(ending);
      ending.abort();
      site.answered.set(response.statusCode, (site.answered.get(response.statusCode) ?? 0) + 1);
    });
    serve(request, response, ending.signal).catch((error: unknown) => {
      if (ending.signal.aborted || request.errored) return void response.destroy();
      const { status, code, message, headers } = asHttpError(host, error);
      // A stream that breaks must not look complete.
      if (response.headersSent) response.destroy();
      else sendError(response, status, code, message, headers);
    });
  });
  guardConnections(server, MAX_CONNECTIONS);
  const listening = await listen(server, host.config.console, "console");
  site.urls.console = listening.url;
  const close = (): Promise<void> => {
    for (const ending of open) ending.abort();
    return listening.close();
  };
  await host.store
    .run(credentialOps.noteConsoleUrl, listening.url)
    .catch((error: unknown) => host.events.emit("problem", messageOf(error)));
  return { ...listening, close };
}

/** An operation's own refusal is passed on. Any other cause goes to the log, since the caller may be a stranger. */
function asHttpError({ events, vault }: HostServices, error: unknown): HttpError {
  if (error instanceof HttpError) return error;
  if (error instanceof BulkheadError && error.code !== "store_unavailable") {
    const status = error.code.endsWith("_unknown") ? 404 : error.exitCode === EXIT.usage ? 400 : 409;
    return new HttpError(status, error.code, error.message);
  }
  events.emit("problem", `A console request failed. ${vault.redactor.text(messageOf(error))}`);
  return error instanceof BulkheadError
    ? new HttpError(503, error.code, "The store cannot be used. The host's log has the cause.", {
        "retry-after": "5",
      })
    : new HttpError(500, "internal", "The request failed. The host's log has the cause.");
}
