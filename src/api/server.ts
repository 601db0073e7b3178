import { createServer } from "node:http";
import type { HostServices } from "../turns/context.ts";
import { listen, type Listening, SERVER_OPTIONS, sendError, serveHealth } from "./http.ts";

/** The operators' port. */
export function serveConsole({ config }: HostServices): Promise<Listening> {
  const server = createServer(SERVER_OPTIONS, (request, response) => {
    if (!serveHealth(request, response)) sendError(response, 404, "not_found", "Nothing is at this path.");
  });
  return listen(server, config.console, "console");
}
