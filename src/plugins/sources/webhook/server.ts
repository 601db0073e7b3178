import { createServer, type IncomingMessage } from "node:http";
import type { HostServices } from "../../../core/run/context.ts";
import { MAX_BODY_BYTES } from "../../../core/verify/body.ts";
import { ByteCollector } from "../../../lib/bytes.ts";
import { messageOf } from "../../../lib/errors.ts";
import { guardConnections } from "../../../lib/http-server/connections.ts";
import {
  listen,
  type Listening,
  pathOf,
  sendJson,
  serveHealth,
  SERVER_OPTIONS,
} from "../../../lib/http-server/http.ts";
import { type Answer, errorAnswer, Intake } from "./intake.ts";

/** Bodies are held until their signature is checked. Past this total, the oldest large ones are dropped. */
const MAX_HELD_BYTES = 256 * 2 ** 20;
const SMALL_BODY_BYTES = 128 * 1024;
const MAX_CONNECTIONS = 2048;

/** The one port that faces outsiders. */
export async function serveWebhooks(host: HostServices): Promise<Listening> {
  const intake = new Intake(host);
  let held = 0;
  const large = new Set<(result: "busy") => void>();

  const readBody = (request: IncomingMessage): Promise<Buffer | "too_large" | "busy" | "gone"> =>
    new Promise((resolve) => {
      if (Number(request.headers["content-length"]) > MAX_BODY_BYTES) return resolve("too_large");
      const body = new ByteCollector();
      const settle = (result?: "too_large" | "busy" | "gone"): void => {
        request.off("data", take);
        large.delete(settle);
        const bytes = body.take();
        held -= bytes.length;
        resolve(result ?? bytes);
      };
      const take = (chunk: Buffer): void => {
        body.push(chunk);
        held += chunk.length;
        if (body.length > MAX_BODY_BYTES) settle("too_large");
        else if (body.length > SMALL_BODY_BYTES) large.add(settle);
        if (held > MAX_HELD_BYTES) for (const drop of large) if (held > MAX_HELD_BYTES) drop("busy");
      };
      request
        .on("data", take)
        .on("end", settle)
        .on("close", () => settle("gone"));
    });

  const answer = async (request: IncomingMessage): Promise<Answer> => {
    const name = /^\/hooks\/([\w-]+)\/?$/.exec(pathOf(request))?.[1];
    const trigger = name === undefined ? undefined : host.config.triggers.get(name);
    if (!trigger?.webhook) {
      const message =
        "No webhook is at this path. Post to /hooks/TRIGGER, for a trigger that has a `webhook`.";
      return name === undefined
        ? errorAnswer(404, "not_found", message)
        : intake.turnAway("(unknown)", 404, "not_found", message);
    }
    if (request.method !== "POST")
      return { ...errorAnswer(405, "method_not_allowed", "Use POST."), headers: { allow: "POST" } };
    const body = await readBody(request);
    if (body === "too_large")
      return intake.turnAway(trigger.name, 413, "body_too_large", "The body is over 25 MiB. Send less.");
    if (body === "busy")
      return intake.turnAway(
        trigger.name,
        503,
        "busy",
        "Too many large bodies are arriving at once. Send it again shortly.",
      );
    if (body === "gone") return errorAnswer(400, "body_unreadable", "The body was cut short.");
    return intake.receive(trigger, trigger.webhook, request.headersDistinct, body);
  };

  const server = createServer(SERVER_OPTIONS, (request, response) => {
    if (serveHealth(request, response)) return;
    void answer(request)
      .catch((error: unknown) => {
        host.events.emit("problem", `A delivery could not be stored. ${messageOf(error)}`);
        return errorAnswer(503, "store_unavailable", "The event could not be stored. Send it again shortly.");
      })
      .then(({ status, body, headers }) => sendJson(response, status, body, headers));
  });
  guardConnections(server, MAX_CONNECTIONS);
  const listening = await listen(server, host.config.listen, "listen");
  return { ...listening, close: () => listening.close().then(() => intake.close()) };
}
