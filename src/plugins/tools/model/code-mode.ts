// In Codex's code mode the model calls one tool, `exec`, with JavaScript that calls the real tools on a
// global `tools` object. No reading of that code can tell which it will call, so the broker puts a
// fence before it that replaces the tools that are not allowed. Each script has a fresh isolate.
import { parseJson } from "../../../lib/json.ts";
import type { Inspection } from "./inspection.ts";

export const CODE_TOOL = "exec";

const PRAGMA = /^[ \t]*\/\/ @exec:[^\r\n\u2028\u2029]*\r?\n/;
const FENCE = "/* bulkhead fence */ ";
const RUN = "\nawait (async () => {}).constructor(";
const END = ")();";

/**
 * The model's code goes in as a string, compiled only after the fence has run. Pasted in as source,
 * a hoisted declaration of `tools` or `Object` would take the fence's place.
 */
export function fenceCode(code: string, allowed: readonly string[]): string {
  const fence =
    `for (const name of Object.getOwnPropertyNames(tools)) ` +
    `if (!${JSON.stringify(allowed)}.some((p) => p.endsWith("*") ? name.startsWith(p.slice(0, -1)) : p === name)) ` +
    `tools[name] = () => { throw new Error("Bulkhead blocked a call to the tool " + name + ": this trigger does not allow it."); };`;
  // Codex reads its options from the first line.
  return `${PRAGMA.exec(code)?.[0] ?? ""}${FENCE}${fence}${RUN}${JSON.stringify(code)}${END}`;
}

/** Undoes `fenceCode` in the history that Codex sends back, so that the model sees what it wrote. */
export function unfenceCode(input: string): string {
  const fenced = input.replace(PRAGMA, "");
  const run = fenced.indexOf(RUN);
  if (!fenced.startsWith(FENCE) || run === -1 || !fenced.endsWith(END)) return input;
  const code = parseJson(fenced.slice(run + RUN.length, -END.length));
  return code.ok && typeof code.value === "string" ? code.value : input;
}

/** The description of `exec` has a section for each nested tool. */
export function describeAllowedTools(description: string, inspection: Inspection): string {
  return description
    .split(/^(?=##+ )/m)
    .filter((section) => {
      const name = /^### `(\w+)`/.exec(section)?.[1];
      return name === undefined || inspection.keepsTool(name);
    })
    .join("");
}
