import { claude } from "./claude.ts";
import { codex } from "./codex.ts";
import { command } from "./command.ts";
import { opencode } from "./opencode.ts";
import type { Runtime } from "./runtime.ts";

export const RUNTIME_NAMES = ["claude", "codex", "opencode", "command", "exo"] as const;
export type RuntimeName = (typeof RUNTIME_NAMES)[number];

/** Those that run in the sandbox. Exo brings its own. */
export const RUNTIMES: Readonly<Record<Exclude<RuntimeName, "exo">, Runtime>> = {
  claude,
  codex,
  opencode,
  command,
};
