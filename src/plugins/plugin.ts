import type { ConfigFacet } from "../config/facet.ts";
import type { Forge } from "../contracts/forge.ts";
import type { ExternalRuntime, Runtime } from "../contracts/runtime.ts";
import type { StoreFacet } from "../store/facet.ts";

/** All that one folder under plugins/ can bring. Each layer is handed only the facet that it uses. */
export interface Plugin {
  name: string;
  /** Its keys in bulkhead.yaml. It is given the whole list, for keys that take what others bring. */
  config?: (plugins: readonly Plugin[]) => Promise<ConfigFacet>;
  /** Its operations and hooks. Only the store's thread asks for them. */
  store?: () => Promise<StoreFacet>;
  /** By the name that a preset's `forge` gives. */
  forges?: Readonly<Record<string, Forge>>;
  /** What an agent's `runtime` means by this plug-in's name. */
  runtime?: Runtime | ExternalRuntime;
}
