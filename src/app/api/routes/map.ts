import { setImmediate } from "node:timers/promises";
import { z } from "zod";
import { mapSchema } from "../../../authoring/map/schema.ts";
import type { AccessMap } from "../../../authoring/map/types.ts";
import { realPath } from "../../../lib/paths.ts";
import { inSlices } from "../../../lib/slices.ts";
import { get, Streamed } from "../route.ts";

/** A map with more nodes can run to many megabytes. */
const NODES_AT_ONCE = 100;
const CHUNK_LENGTH = 64 * 1024;

export const mapRoutes = {
  map: get("/map", {
    summary: "What the config in force makes possible, as `bulkhead map --json` prints it",
    access: "viewer",
    query: z.object({
      form: z
        .enum(["pairs", "groups"])
        .default("pairs")
        .describe("With `groups`, what holds for many triggers alike is said once for them all."),
    }),
    answer: mapSchema,
    async handle({ host, query }) {
      const { mapping } = await import("../../../authoring/map/map.ts");
      const map = await inSlices(mapping(host.config, realPath, query.form));
      return map.nodes.length > NODES_AT_ONCE ? new Streamed("application/json", chunksOf(map)) : map;
    },
  }),
};

async function* chunksOf(map: AccessMap): AsyncGenerator<string> {
  let [chunk, before] = ["", "{"];
  for (const [key, items] of Object.entries<unknown[]>(map)) {
    chunk += `${before}"${key}":[`;
    for (const [index, item] of items.entries()) {
      chunk += (index === 0 ? "" : ",") + JSON.stringify(item);
      if (chunk.length < CHUNK_LENGTH) continue;
      yield chunk;
      chunk = "";
      await setImmediate();
    }
    before = "],";
  }
  yield `${chunk}]}`;
}
