import type { ExoSettings } from "./settings.ts";

/** All that Bulkhead can ask of Exo. Nothing here configures it. */
export type ExoCall =
  { kind: "agent show" } | { kind: "conversation show" } | { kind: "send"; prompt: string };

/** Exo reads its global flags anywhere before `--`, so a prompt such as `--help` must come after it. */
export function exoArguments({ root, agent, conversation }: ExoSettings, call: ExoCall): string[] {
  switch (call.kind) {
    case "agent show":
      return ["--root", root, "agent", "show", "--", agent];
    case "conversation show":
      return ["--root", root, "conversation", "show", "--", agent, conversation];
    case "send":
      return ["--root", root, "conversation", "send", "--", agent, conversation, call.prompt];
  }
}
