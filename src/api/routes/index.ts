import { auditRoutes } from "./audit.ts";
import { eventRoutes } from "./events.ts";
import { peopleRoutes } from "./people.ts";
import { triggerRoutes } from "./triggers.ts";
import { turnRoutes } from "./turns.ts";

/** The whole API, by operation id. The server, the OpenAPI document and the clients' types come from it. */
export const ROUTES = {
  ...peopleRoutes,
  ...turnRoutes,
  ...triggerRoutes,
  ...auditRoutes,
  ...eventRoutes,
};
