import type { z } from "zod";
import type { ConfigParts, Keys } from "./facet.ts";
import { agentSchema } from "./schema/agent.ts";
import { allowSchema } from "./schema/allow.ts";
import { block } from "./schema/fields.ts";
import { type FileInput, fileSchema } from "./schema/file.ts";
import { secretsSchema, triggerSchema } from "./schema/trigger.ts";

/** The schema of the whole file, with the plug-ins' keys. */
export function assembleSchema({ facets, runtimes }: ConfigParts): z.ZodType<FileInput> {
  const optional = (kinds: readonly ({ key: string; schema: z.ZodType } | undefined)[]): z.ZodRawShape =>
    Object.fromEntries(kinds.flatMap((kind) => (kind ? [[kind.key, kind.schema.optional()]] : [])));
  const secrets = secretsSchema(optional(facets.map(({ secret }) => secret)));
  const added = facets.map((facet) => facet.keys?.({ secrets }));
  const keysOf = (place: keyof Keys): z.ZodRawShape =>
    Object.fromEntries(added.flatMap((keys) => Object.entries(keys?.[place] ?? {})));

  const sources = optional(facets.map(({ source }) => source));
  const presets = facets.flatMap(({ preset }) => (preset ? [[preset.key, preset.schema] as const] : []));
  const trigger = triggerSchema(sources, secrets, allowSchema(keysOf("allow")), {
    preset: block(Object.fromEntries(presets)).optional().describe("Fills in a whole trigger."),
    ...keysOf("trigger"),
  });
  const schema = fileSchema(keysOf("file"), agentSchema([...runtimes.keys()], keysOf("agent")), trigger);
  return schema as z.ZodType<FileInput>; // each plug-in declares the types of its own keys
}
