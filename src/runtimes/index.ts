import { claude } from "./claude.ts";
import { codex } from "./codex.ts";
import { command } from "./command.ts";
import { opencode } from "./opencode.ts";
import type { Runtime } from "./runtime.ts";

export const RUNTIME_NAMES = ["claude", "codex", "opencode", "command"] as const;
export type RuntimeName = (typeof RUNTIME_NAMES)[number];

export const RUNTIMES: Readonly<Record<RuntimeName, Runtime>> = { claude, codex, opencode, command };
