import { blot, reveal } from "./characters.ts";
import { TooComplex } from "./parse.ts";

/** GitHub's parser takes no longer run as the start of a code span, and cuts a fence's length at 255. */
const MAX_BACKTICKS = 80;

/** Only these are kept, since forges draw others (mermaid, math, plantuml, geojson...) and hide the source. */
const LANGUAGES = new Set(
  `asm bash bat c c# c++ clojure cmake console cpp cs csharp css csv dart diff docker dockerfile elixir elm
  erlang fish fsharp go golang gradle graphql groovy haskell hcl html http ini java javascript js json json5
  jsonc jsx julia kotlin kt lisp lua make makefile markdown md nginx nim nix objc ocaml patch perl php
  plaintext powershell proto protobuf ps1 py python r rb regex rs ruby rust sass scala scheme scss sh shell
  solidity sql suggestion svelte swift terraform text tf toml ts tsx txt typescript vue xml yaml yml zig
  zsh`.split(/\s+/),
);

/** A slash and a word. A path, `/>` and a pattern like `/^a+$/` or `/ab/g` are none. */
const COMMAND =
  /^([^\S\n]*)(?=\/\p{L}[\p{L}\p{N}_-]{0,99}(?:(?!\S)|[^\p{L}\p{N}\s/_-](?![^\s/]{0,99}\/)))/gmu;

/** Bots read the raw text, and know nothing of code blocks. */
function defuseCommands(code: string): string {
  return code.replace(COMMAND, "$1\\");
}

export function codeBlock(code: string, info: string): string {
  const [word = ""] = info.trim().toLowerCase().split(/\s/, 1);
  const longest = [...backtickRuns(code)].reduce((a, b) => Math.max(a, b), 2);
  const fence = backticks(longest + 1);
  const lines = defuseCommands(reveal(code)).replace(/[^\n]$/u, "$&\n");
  return `${fence}${LANGUAGES.has(word) ? word : ""}\n${lines}${fence}`;
}

/** The code must be on one line. */
export function codeSpan(code: string): string {
  const runs = backtickRuns(code);
  let length = 1;
  while (runs.has(length)) length++;
  const pad = /^`|`$/.test(code) || (code.startsWith(" ") && code.endsWith(" ") && code.trim()) ? " " : "";
  return backticks(length) + pad + code + pad + backticks(length);
}

/**
 * Any text as one code block, with no parsing. It is indented, so nothing in it can close it. The
 * line above keeps Gitea from reading a first line of dashes as front matter.
 */
export function plainBlock(text: string): string {
  const lines = defuseCommands(blot(text.replace(/\r\n?/g, "\n")));
  return `As plain text:\n\n${lines.replace(/^(?=.)/gm, "    ")}`;
}

function backtickRuns(code: string): Set<number> {
  return new Set(code.match(/`+/g)?.map((run) => run.length));
}

function backticks(length: number): string {
  if (length > MAX_BACKTICKS) throw new TooComplex();
  return "`".repeat(length);
}
