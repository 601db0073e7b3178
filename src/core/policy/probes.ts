import { basename } from "node:path";
import type { ModelPolicy } from "../../plugins/tools/model/policy.ts";
import type { CommandRule, ExecCall } from "../types/exec.ts";
import type { Target } from "../types/request.ts";
import type { Refusal } from "../types/rule.ts";
import { isSameOrigin } from "./network/target.ts";
import { refuse } from "./rule.ts";

const PROBES = ["git", "lsb_release", "getconf", "rg"];

/** Whether this is how an agent CLI looks around as it starts. It does without when it is refused. */
export function isProbe(builtIn: readonly CommandRule[], { file, argv, caller }: ExecCall): boolean {
  const cli = builtIn.find(({ id }) => id === "launch")?.program?.file;
  if (cli === undefined) return false;
  // Claude Code asks through a shell. A bare `env` shows nothing that the shell could not.
  if (argv.length === 1 && argv[0] === "env") return basename(file) === "env";
  return caller === cli && PROBES.includes(basename(file));
}

/** Codex asks its provider for a list of models, and falls back on its own. */
export function modelListRefusal(
  { model }: ModelPolicy,
  { method, target }: { method: string; target: Target },
): Refusal | undefined {
  const isList = method === "GET" && /^[\w/.-]*\/models\?client_version=[\d.]+$/.test(target.raw);
  if (!isList || !model || !isSameOrigin(model.origin, target)) return undefined;
  return {
    ...refuse("request_not_allowed", "Only inference is open at the model's provider."),
    routine: true,
  };
}
