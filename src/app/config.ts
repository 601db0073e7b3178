import { z } from "zod";
import { assembleSchema } from "../config/assemble.ts";
import type { ConfigParts } from "../config/facet.ts";
import { type Loaded, readConfig, type ReadOptions } from "../config/load.ts";
import { PLUGINS } from "../plugins/index.ts";
import type { Plugin } from "../plugins/plugin.ts";
import { featuresWith } from "./features.ts";

export interface LoadOptions extends ReadOptions {
  /** In place of those that Bulkhead comes with. */
  plugins?: readonly Plugin[];
  /** For a command that only runs a turn. What plug-ins tell `explain`, `test` and `learn` is not loaded. */
  turnOnly?: boolean;
}

/** Reads and checks a config and its secrets. Throws a ConfigError that holds every problem. */
export async function loadConfig(file: string, options: LoadOptions = {}): Promise<Loaded> {
  const { plugins = PLUGINS, turnOnly } = options;
  const needed = turnOnly ? plugins.map((plugin) => ({ ...plugin, authoring: undefined })) : plugins;
  return readConfig(file, await configParts(needed), options);
}

export async function configParts(plugins?: readonly Plugin[]): Promise<ConfigParts> {
  const features = featuresWith(plugins);
  return {
    facets: await Promise.all(features.flatMap((feature) => feature.config?.(features) ?? [])),
    runtimes: new Map(features.flatMap(({ name, runtime }) => (runtime ? [[name, runtime]] : []))),
  };
}

/** For editors. `npm run build` writes it to bulkhead.schema.json. */
export async function jsonSchema(): Promise<unknown> {
  const schema = assembleSchema(await configParts());
  return { title: "bulkhead.yaml", ...z.toJSONSchema(schema, { io: "input", target: "draft-7" }) };
}
