// From a known caller's request under /api/v1 to its answer.
import { once } from "node:events";
import type { IncomingMessage, ServerResponse } from "node:http";
import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import { pathOf, sendJson } from "../../lib/http-server/http.ts";
import type { Json } from "../../lib/json.ts";
import { quote } from "../../lib/text.ts";
import { mayDecide } from "../../oversight/people/person.ts";
import { isFromOtherSite } from "./guards.ts";
import { checked, readJsonBody, readQuery } from "./input.ts";
import { SERVED } from "./openapi.ts";
import { API_BASE, type Caller, HttpError, type Route, type Site, Streamed } from "./route.ts";
import { type View, viewOf } from "./view.ts";

export const MAX_STREAMS_PER_PERSON = 16;
const NOTHING = z.object({});

function paramsIn(template: string, path: string): Record<string, string> | undefined {
  const [wanted, given] = [template.split("/"), path.split("/")];
  if (
    wanted.length !== given.length ||
    wanted.some((part, at) => !part.startsWith("{") && part !== given[at])
  )
    return undefined;
  try {
    return Object.fromEntries(
      wanted.flatMap((part, at) =>
        part.startsWith("{") ? [[part.slice(1, -1), decodeURIComponent(given[at] ?? "")]] : [],
      ),
    );
  } catch {
    throw new HttpError(400, "input_invalid", "The path has a broken percent-escape.");
  }
}

function findRoute(request: IncomingMessage): { route: Route; params: Record<string, string> } {
  const found = Object.values(SERVED).flatMap((route) => {
    const params = paramsIn(API_BASE + route.path, pathOf(request));
    return params ? { route, params } : [];
  });
  const match = found.find(({ route }) => route.method === request.method);
  if (match) return match;
  if (found.length === 0)
    throw new HttpError(404, "not_found", `No route is at this path. ${API_BASE}/openapi.json lists them.`);
  const allow = found.map(({ route }) => route.method).join(", ");
  throw new HttpError(405, "method_not_allowed", `Use ${allow}.`, { allow });
}

async function requireAccess(
  host: View,
  { person }: Caller,
  { access }: Route,
  params: Record<string, unknown>,
): Promise<void> {
  if (access === "viewer" || person.role === "admin") return;
  if (access === "admin") throw new HttpError(403, "forbidden", "Only an admin may do this.");
  const agents = [await access.agentOf(host, params)].flat();
  if (agents.length > 0 && agents.every((agent) => mayDecide(host.config, person, agent))) return;
  const names = agents.map((agent) => quote(agent)).join(" and ");
  throw new HttpError(403, "forbidden", `Only an admin or the owner of ${names} may do this.`);
}

export async function serveApi(
  site: Site,
  caller: Caller,
  request: IncomingMessage,
  response: ServerResponse,
  signal: AbortSignal,
): Promise<void> {
  // Another site cannot read an answer, but it could time a search, or start work in a person's name.
  if (isFromOtherSite(request.headers))
    throw new HttpError(403, "cross_origin", "Other sites may not call the API.");
  const { route, params: given } = findRoute(request);
  const params = checked("path", route.params ?? NOTHING, given);
  const sent = await readJsonBody(request);
  // A body may take a minute to arrive, and what counts is who may act now.
  if (route.method !== "GET" && !(await caller.isStillValid()))
    throw new HttpError(401, "unauthenticated", "The login has ended. Log in again.");
  const host = viewOf(site, caller);
  await requireAccess(host, caller, route, params);
  const answer = await route.handle({
    ...caller,
    host,
    signal,
    params,
    query: checked("query", route.query ?? NOTHING, readQuery(request)),
    body: checked("body", route.body ?? NOTHING, sent),
    lastEventId: request.headersDistinct["last-event-id"]?.[0],
  });
  if (answer instanceof Streamed) await stream(site, caller, host, answer, response, signal);
  else sendJson(response, 200, answer as Json); // every answer's schema is JSON
}

async function stream(
  site: Site,
  caller: Caller,
  { reader }: View,
  { type, chunks, filename }: Streamed,
  response: ServerResponse,
  signal: AbortSignal,
): Promise<void> {
  const { streams } = site;
  const person = caller.person.name;
  const open = streams.get(person) ?? 0;
  if (open >= MAX_STREAMS_PER_PERSON) {
    const message = `A person may have ${MAX_STREAMS_PER_PERSON} streams open. Close one.`;
    throw new HttpError(429, "too_many_streams", message, { "retry-after": "5" });
  }
  streams.set(person, open + 1);
  try {
    response.writeHead(200, {
      "content-type": `${type}; charset=utf-8`,
      "x-accel-buffering": "no",
      ...(filename && { "content-disposition": `attachment; filename="${filename}"` }),
    });
    for await (const chunk of chunks) {
      signal.throwIfAborted();
      // A stream outlasts a reload. A browser opens it again, under the new rights.
      if (!isDeepStrictEqual(viewOf(site, caller).reader, reader))
        throw new HttpError(403, "forbidden", "What you may read has changed. Ask again.");
      if (!response.write(chunk)) await once(response, "drain", { signal });
    }
    response.end();
  } finally {
    streams.set(person, (streams.get(person) ?? 1) - 1);
  }
}
