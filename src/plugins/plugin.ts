import type { ExternalRuntime, Runtime } from "../contracts/runtime.ts";

/** All that one folder under plugins/ can bring. Each layer is handed only the facet that it uses. */
export interface Plugin {
  name: string;
  /** What an agent's `runtime` means by this plug-in's name. */
  runtime?: Runtime | ExternalRuntime;
}
