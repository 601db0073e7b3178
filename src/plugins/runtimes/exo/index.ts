import type { Plugin } from "../../plugin.ts";
import { exo } from "./runtime.ts";

export const exoPlugin: Plugin = {
  name: "exo",
  store: async () => ({ operations: [(await import("./sql.ts")).exoOps] }),
  runtime: exo,
};
