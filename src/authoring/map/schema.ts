import { z } from "zod";

const [text, texts] = [z.string(), z.array(z.string())];

const node = z.object({
  /** `KIND:NAME` */
  id: text,
  kind: z.enum(["source", "trigger", "secret", "share", "host", "mcp", "room", "group"]),
  label: text,
  /** For a trigger. */
  agent: text.optional(),
  /** For a trigger, in the words of `check`. */
  audience: text.optional(),
  dry_run: z.literal(true).optional(),
  /** For a group: triggers that have the same unlogged routes. Only a map that was asked for in groups has any. */
  triggers: texts.optional(),
});

/** It points from what acts to what is acted on, also for a read. */
const edge = z.object({
  from: text,
  to: text,
  /** `uses` is a secret that a broker adds; `holds` is one that is exposed. `own` is a private subfolder. */
  kind: z.enum(["starts", "messages", "reads", "writes", "own", "uses", "holds"]),
});

const target = z.object({
  node: text,
  /** The triggers on the shortest way there, the source's own first. */
  via: texts,
  /** Whether every way there takes an unlogged route. */
  unlogged: z.boolean(),
});

/** A way from one trigger's turns to those of another party, that is no message, delivery or room. */
const route = z.object({
  from: text,
  to: text,
  /** The writer's and the reader's. They are the same for a route between two audiences of one agent. */
  agents: z.tuple([text, text]),
  through: text,
  /** `locks`: neither can write, but one can hold a lock that the other sees. */
  by: z.enum(["files", "locks", "requests", "tools"]),
  /** The findings that its use can raise. */
  findings: z.array(z.enum(["shared_file", "common_path", "dead_drop"])),
  fix: text,
});

/** A trigger with untrusted input, private data and a way out: all that an injection needs to leak. */
const exposure = z.object({
  trigger: text,
  untrusted: texts,
  private: texts,
  /** `pinned`: it leads only to the event's own place, such as its pull request or chat. */
  ways_out: z.array(z.object({ what: text, pinned: z.boolean() })),
  /** The changes to the config with which labels would cut the route. */
  fixes: texts,
});

export const mapSchema = z.object({
  nodes: z.array(node),
  edges: z.array(edge),
  reach: z.array(z.object({ source: text, targets: z.array(target) })),
  routes: z.array(route),
  exposures: z.array(exposure),
  /** The triggers that have all three parts, and whose labels cut every route. */
  guarded: z.array(z.object({ trigger: text, labels: texts })),
});
