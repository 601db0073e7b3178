import { z } from "zod";
import type { AccessMap } from "../../../authoring/map/types.ts";
import { realPath } from "../../../lib/paths.ts";
import { get } from "../route.ts";

const [text, texts] = [z.string(), z.array(z.string())];

const mapSchema = z.object({
  nodes: z.array(
    z.object({
      id: text,
      kind: z.enum(["source", "trigger", "secret", "share", "host", "mcp", "room"]),
      label: text,
      agent: text.optional(),
      audience: text.optional(),
      dry_run: z.literal(true).optional(),
    }),
  ),
  edges: z.array(
    z.object({
      from: text,
      to: text,
      kind: z.enum(["starts", "messages", "reads", "writes", "own", "uses", "holds"]),
    }),
  ),
  reach: z.array(
    z.object({ source: text, targets: z.array(z.object({ node: text, via: texts, unlogged: z.boolean() })) }),
  ),
  routes: z.array(
    z.object({
      from: text,
      to: text,
      agents: z.tuple([text, text]),
      through: text,
      by: z.enum(["files", "locks", "requests", "tools"]),
      findings: z.array(z.enum(["shared_file", "common_path", "dead_drop"])),
      fix: text,
    }),
  ),
  exposures: z.array(
    z.object({
      trigger: text,
      untrusted: texts,
      private: texts,
      ways_out: z.array(z.object({ what: text, pinned: z.boolean() })),
    }),
  ),
}) satisfies z.ZodType<AccessMap>;

export const mapRoutes = {
  map: get("/map", {
    summary: "What the config in force makes possible, as `bulkhead map --json` prints it",
    access: "viewer",
    answer: mapSchema,
    handle: async ({ host }) => (await import("../../../authoring/map/map.ts")).mapOf(host.config, realPath),
  }),
};
