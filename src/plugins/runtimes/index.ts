import type { Runtime } from "../../contracts/runtime.ts";
import { claude } from "./claude/runtime.ts";
import { codex } from "./codex/runtime.ts";
import { command } from "./command/runtime.ts";
import { opencode } from "./opencode/runtime.ts";

export const RUNTIME_NAMES = ["claude", "codex", "opencode", "command", "exo"] as const;
export type RuntimeName = (typeof RUNTIME_NAMES)[number];

/** Those that run in the sandbox. Exo brings its own. */
export const RUNTIMES: Readonly<Record<Exclude<RuntimeName, "exo">, Runtime>> = {
  claude,
  codex,
  opencode,
  command,
};
