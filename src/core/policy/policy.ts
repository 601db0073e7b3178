import type { Rules } from "../types/policy.ts";

export const NO_RULES: Rules = { tools: [], commands: [], builtIn: [], network: [] };
