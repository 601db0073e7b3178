import { createServer } from "node:http";
import { getRequestListener, RequestError } from "@hono/node-server";
import { Hono } from "hono";
import { guardConnections } from "../../common/http-server/connections.ts";
import {
  listen,
  type Listening,
  pathOf,
  sendError,
  serveHealth,
  SERVER_OPTIONS,
} from "../../common/http-server/http.ts";
import { BulkheadError, EXIT, messageOf } from "../../lib/errors.ts";
import { installPath } from "../../lib/install.ts";
import { credentialOps } from "../../oversight/people/sql.ts";
import { keptCheckpoints } from "./checkpoints.ts";
import { RecordChecks } from "./checks.ts";
import { apiApp } from "./dispatch.ts";
import { appFile } from "./files.ts";
import { isOwnHost, localPath, SECURITY_HEADERS } from "./guards.ts";
import { loginApp } from "./login.ts";
import { Metrics } from "./metrics.ts";
import { identify } from "./sessions.ts";
import { type ConsoleHost, type Env, HttpError, reply, type Site } from "./site.ts";
import { viewOf } from "./view.ts";

const MAX_CONNECTIONS = 1024;

/** The operators' port. Only /healthz and /login are answered before the caller is known. */
export async function serveConsole(host: ConsoleHost, hooksUrl: string): Promise<Listening> {
  const checks = new RecordChecks({
    store: host.store,
    checkpoints: () => keptCheckpoints(host),
    problem: (cause) => host.events.emit("problem", host.redactor().text(cause)),
  });
  const site: Site = { ...host, urls: { hooks: hooksUrl, console: "" }, streams: new Map(), checks };
  const metrics = new Metrics(site.events);
  const app = consoleApp(site, metrics);
  const open = new Set<AbortController>();

  const server = createServer(SERVER_OPTIONS, (incoming, outgoing) => {
    const ending = new AbortController();
    open.add(ending);
    outgoing.setHeaders(new Map(Object.entries(SECURITY_HEADERS)));
    outgoing.on("close", () => {
      open.delete(ending);
      ending.abort();
      metrics.answers.inc({ code: outgoing.statusCode });
    });
    // These two come before Hono, which builds a URL from the Host header.
    if (serveHealth(incoming, outgoing, site.isHealthy)) return;
    if (!isOwnHost(site.config(), incoming.headers.host)) {
      const message = "The console does not answer to this name. Set `console_url` to the URL that you use.";
      return sendError(outgoing, 421, "host_unknown", message);
    }
    const env = { incoming, outgoing, signal: ending.signal };
    void getRequestListener((request) => app.fetch(request, env), {
      overrideGlobalObjects: false,
      autoCleanupIncoming: false,
      errorHandler: (error) => failed(site, env, error),
    })(incoming, outgoing);
  });
  guardConnections(server, MAX_CONNECTIONS);
  const listening = await listen(server, site.config().console, "console");
  site.urls.console = listening.url;
  await site.store
    .run(credentialOps.noteConsoleUrl, listening.url)
    .catch((error: unknown) => site.events.emit("problem", messageOf(error)));
  return {
    ...listening,
    close() {
      for (const ending of open) ending.abort();
      metrics.loopDelay.close();
      return listening.close();
    },
  };
}

function consoleApp(site: Site, metrics: Metrics): Hono<Env> {
  // Routes see the path as it was sent: nothing in it is decoded or resolved.
  return new Hono<Env>({ getPath: (_, options) => (options?.env ? pathOf(options.env.incoming) : "") })
    .onError((error) => Promise.reject(error))
    .route("/", loginApp(site))
    .use(async (c, next) => {
      const caller = await identify(site, c.env.incoming);
      if (caller) {
        c.set("caller", caller);
        return next();
      }
      if (
        !c.req.path.startsWith("/api/") &&
        c.req.method === "GET" &&
        c.req.header("accept")?.includes("text/html")
      )
        return c.redirect(`/login?next=${encodeURIComponent(localPath(c.env.incoming.url))}`, 303);
      const message = c.req.path.startsWith("/hooks/")
        ? "This is the console's port. Webhooks go to the address in `listen`."
        : "Log in, or send a live token from `bulkhead tokens create` as `Authorization: Bearer`.";
      throw new HttpError(401, "unauthenticated", message, { "www-authenticate": "Bearer" });
    })
    .route("/", apiApp(site))
    .get("/metrics", async (c) => reply(Metrics.TYPE, await metrics.text(viewOf(site, c.var.caller))))
    .get("*", async (c) => {
      const { type, bytes } = await appFile(installPath("dist", "console"), c.req.path);
      return reply(type, bytes);
    })
    .all("*", () => {
      throw new HttpError(405, "method_not_allowed", "Use GET.", { allow: "GET, HEAD" });
    });
}

function failed(site: Site, { incoming, outgoing, signal }: Env["Bindings"], error: unknown): void {
  if (signal.aborted || incoming.errored) return void outgoing.destroy();
  const { status, code, message, headers } = asHttpError(site, error);
  // A stream that breaks must not look complete.
  if (outgoing.headersSent) outgoing.destroy();
  else sendError(outgoing, status, code, message, headers);
}

/** An operation's own refusal is passed on. Any other cause goes to the log, since the caller may be a stranger. */
function asHttpError(site: Site, error: unknown): HttpError {
  if (error instanceof HttpError) return error;
  if (error instanceof RequestError) return new HttpError(400, "input_invalid", "The URL cannot be read.");
  if (error instanceof BulkheadError && error.code !== "store_unavailable") {
    const status = error.code.endsWith("_unknown") ? 404 : error.exitCode === EXIT.usage ? 400 : 409;
    return new HttpError(status, error.code, error.message);
  }
  site.events.emit("problem", `A console request failed. ${site.redactor().text(messageOf(error))}`);
  return error instanceof BulkheadError
    ? new HttpError(503, error.code, "The store cannot be used. The host's log has the cause.", {
        "retry-after": "5",
      })
    : new HttpError(500, "internal", "The request failed. The host's log has the cause.");
}
