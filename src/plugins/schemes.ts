import type { Schemes } from "../contracts/scheme.ts";
import type { Plugin } from "./plugin.ts";

export async function schemesOf(plugins: readonly Plugin[]): Promise<Schemes> {
  const brought = await Promise.all(plugins.flatMap((plugin) => plugin.schemes?.() ?? []));
  return Object.fromEntries(brought.flatMap((schemes) => Object.entries(schemes)));
}
