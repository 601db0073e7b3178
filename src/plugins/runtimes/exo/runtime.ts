import type { ExternalRuntime } from "../../../contracts/runtime.ts";

export const exo: ExternalRuntime = {
  external: true,
  title: "Exo",
};
