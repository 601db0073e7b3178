import { createServer, type IncomingMessage } from "node:http";
import { guardConnections } from "../../../common/http-server/connections.ts";
import { listen, pathOf, sendJson, serveHealth, SERVER_OPTIONS } from "../../../common/http-server/http.ts";
import type { Listener, SourceIo } from "../../../contracts/source.ts";
import type { Trigger } from "../../../core/types/trigger.ts";
import { MAX_BODY_BYTES } from "../../../core/verify/body.ts";
import { ByteCollector } from "../../../lib/bytes.ts";
import { messageOf } from "../../../lib/errors.ts";
import { type Answer, errorAnswer, type Hook, receive, receiveForGuest, turnAway } from "./intake.ts";
import { Tally } from "./tally.ts";

/** Bodies are held until their signature is checked. Past this total, the oldest large ones are dropped. */
const MAX_HELD_BYTES = 256 * 2 ** 20;
const SMALL_BODY_BYTES = 128 * 1024;
const MAX_CONNECTIONS = 2048;
const NOT_FOUND = "No webhook is at this path. Post to /hooks/TRIGGER, for a trigger that has a `webhook`.";

/** The one port that faces outsiders. */
export async function serveWebhooks(triggers: readonly Trigger[], first: SourceIo): Promise<Listener> {
  let [hooks, io] = [byName(triggers), first];
  const tally = new Tally((notes) => io.note(notes));
  let held = 0;
  const large = new Set<(result: "busy") => void>();

  const readBody = (request: IncomingMessage): Promise<Buffer | "too_large" | "busy" | "gone"> =>
    new Promise((resolve) => {
      const announced = Number(request.headers["content-length"] ?? 0);
      if (announced > MAX_BODY_BYTES) return resolve("too_large");
      const body = new ByteCollector(announced);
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
    if (name === undefined) return errorAnswer(404, "not_found", NOT_FOUND);
    if (!hooks.has(name) && !io.guestHook(name))
      return turnAway(tally, "(unknown)", 404, "not_found", NOT_FOUND);
    if (request.method !== "POST")
      return { ...errorAnswer(405, "method_not_allowed", "Use POST."), headers: { allow: "POST" } };
    const body = await readBody(request);
    if (body === "too_large")
      return turnAway(tally, name, 413, "body_too_large", "The body is over 25 MiB. Send less.");
    if (body === "busy")
      return turnAway(
        tally,
        name,
        503,
        "busy",
        "Too many large bodies are arriving at once. Send it again shortly.",
      );
    if (body === "gone") return errorAnswer(400, "body_unreadable", "The body was cut short.");
    // Looked up now, so that a slow body does not outlive a reload that took its secret or its trigger away.
    const [trigger, guest] = [hooks.get(name), io.guestHook(name)];
    const given = { headers: request.headersDistinct, body };
    if (trigger) return receive(io, tally, trigger, given);
    return guest ? receiveForGuest(tally, name, guest, given) : errorAnswer(404, "not_found", NOT_FOUND);
  };

  const server = createServer(SERVER_OPTIONS, (request, response) => {
    if (serveHealth(request, response, io.isHealthy)) return;
    void answer(request)
      .catch((error: unknown) => {
        io.problem(`A delivery could not be stored. ${messageOf(error)}`);
        return errorAnswer(503, "store_unavailable", "The event could not be stored. Send it again shortly.");
      })
      .then(({ status, body, headers }) =>
        body === undefined
          ? void response.writeHead(status, { "content-length": 0 }).end()
          : sendJson(response, status, body, headers),
      );
  });
  guardConnections(server, MAX_CONNECTIONS);
  const listening = await listen(server, io.address, "listen");
  return {
    bound: listening,
    reload: (next, nextIo) => ([hooks, io] = [byName(next), nextIo]),
    close: () => listening.close().then(() => tally.close()),
  };
}

function byName(triggers: readonly Trigger[]): Map<string, Hook> {
  return new Map(
    triggers.filter((one): one is Hook => one.webhook !== undefined).map((one) => [one.name, one]),
  );
}
