import { basename } from "node:path";
import type { CommandRule } from "../../types/exec.ts";

const INTERPRETER =
  /^(python|pypy|node|nodejs|bun|deno|perl|ruby|php|lua|luajit|tclsh|java|Rscript|guile|gdb|zsh|fish|npx|npm|pnpm|yarn|pip|uv|busybox|ld-linux.*|ld\.so)[\d.]*$/;

/** Whether a rule lets the agent run code of its own, which command rules cannot see into. */
export function allowsOwnCode({ program }: CommandRule): boolean {
  if (!program) return true;
  const names = [
    basename(program.file),
    ...(program.names ?? []),
    program.script?.interpreter?.name ?? program.script?.launcher ?? "",
  ];
  return names.some((name) => INTERPRETER.test(name));
}
