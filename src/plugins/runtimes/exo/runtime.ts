import type { ExternalRuntime } from "../../../contracts/runtime.ts";
import type { ExoAgent } from "./settings.ts";

// A config in which an agent of this runtime lacks `exo` does not load.
export const exo: ExternalRuntime = {
  external: true,
  title: "Exo",
  coverage:
    "Bulkhead verifies the event, gates the turn, limits its time, and hides its own config, secrets and data from it. " +
    "Exo does the sandboxing: the turn's programs, requests and keys are not limited or recorded by Bulkhead.",
  inspect: async (input) => (await import("./observe.ts")).observeExo(input.agent as ExoAgent, input),
  run: async (input) => (await import("./turn.ts")).runExo(input.agent as ExoAgent, input),
};
