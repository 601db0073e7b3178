import type { z } from "zod";
import type { mapSchema } from "./schema.ts";

/** What a config makes possible, before anything runs. It is plain JSON, and holds no secret's value. */
export type AccessMap = z.output<typeof mapSchema>;
export type MapNode = AccessMap["nodes"][number];
export type MapEdge = AccessMap["edges"][number];
export type Reach = AccessMap["reach"][number];
export type Route = AccessMap["routes"][number];
export type Exposure = AccessMap["exposures"][number];

/** In `groups`, what holds for many triggers alike is said once for them all. */
export type Form = "pairs" | "groups";

/** What each kind of node is called. The console bundles this. */
export const NOUNS: Record<MapNode["kind"], string> = {
  source: "source",
  trigger: "trigger",
  secret: "secret",
  share: "share",
  host: "host",
  mcp: "MCP server",
  room: "room",
  group: "group",
};
