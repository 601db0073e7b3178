import { claude } from "./claude.ts";
import { command } from "./command.ts";
import type { Runtime } from "./runtime.ts";

export const RUNTIME_NAMES = ["claude", "command"] as const;
export type RuntimeName = (typeof RUNTIME_NAMES)[number];

export const RUNTIMES: Readonly<Record<RuntimeName, Runtime>> = { claude, command };
