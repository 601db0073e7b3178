import { fail, ok, type Result } from "../../lib/result.ts";
import { quote } from "../../lib/text.ts";

export interface SimpleCommand {
  argv: string[];
  /** The names that it sets before the program's own. */
  variables: string[];
  /** Whether a word could be replaced by the names of files. */
  globs: boolean;
}

const MAX_LINE = 128 * 1024;
const TOKEN =
  /[ \t]+|\\\n|#[^\n]*|(?<operator>\d*(?:<<|[<>]&|>>|>\||[<>])|&>>?|\|[|&]?|&&?|[;\n()])|(?<word>(?:"(?:[^"\\]|\\.)*"|'[^']*'|\\.|[^ \t\n"'\\|&;<>()])+)/gsy;
const PIECE = /"((?:[^"\\]|\\.)*)"|'([^']*)'|\\(.)/gs;
const CONTROL =
  /^(if|then|elif|else|fi|for|while|until|do|done|case|esac|select|function|coproc|time|[{}!]|\[\[|eval|source|\.|builtin|alias|trap|enable|hash|export|declare|typeset|readonly|unset)$/;

/** Splits a line into the commands that bash would start. What only running it can tell is a failure. */
export function splitShellLine(line: string): Result<SimpleCommand[]> {
  if (line.length > MAX_LINE) return fail(`it is over ${MAX_LINE} characters`);
  const groups: string[][] = [[]];
  let [read, isRedirected] = [0, false];
  for (const { 0: text, groups: { operator, word } = {} } of line.matchAll(TOKEN)) {
    read += text.length;
    if (word !== undefined) {
      if (expands(word)) return fail(`the shell expands ${quote(word)}`);
      if (!isRedirected) groups.at(-1)?.push(word);
      isRedirected = false;
    } else if (operator !== undefined) {
      if (/<<|[()]/.test(operator)) return fail(`it uses the shell's ${quote(operator)}`);
      if (isRedirected) return fail("a redirection names no file");
      if (/[<>]/.test(operator)) isRedirected = true;
      else groups.push([]);
    }
  }
  if (read < line.length) return fail("a quote is not closed");
  if (isRedirected) return fail("a redirection names no file");

  const commands: SimpleCommand[] = [];
  for (const words of groups) {
    const start = words.findIndex((word) => !/^[A-Za-z_]\w*\+?=/.test(word));
    const variables = (start === -1 ? words : words.slice(0, start)).map((word) =>
      word.replace(/\+?=.*/s, ""),
    );
    if (variables.includes("PATH")) return fail("it changes PATH");
    if (start === -1) continue;
    const argv = words.slice(start).map(unquote);
    while (/^(exec|command)$/.test(argv[0] ?? "") && /^[^-]/.test(argv[1] ?? "")) argv.shift();
    const [name = ""] = argv;
    if (CONTROL.test(name) || (name === "exec" && argv.length > 1))
      return fail(`it uses the shell's ${quote(name)}`);
    const globs = words.slice(start + 1).some((word) => /[*?[]|^~/.test(word.replace(PIECE, "_")));
    commands.push({ argv, variables, globs });
  }
  return commands.length > 0 ? ok(commands) : fail("it holds no command");
}

function expands(word: string): boolean {
  const active = word.replace(PIECE, (_, double?: string) => double?.replace(/\\./gs, "") ?? "");
  const bare = word.replace(PIECE, "'");
  const inBraces = bare.includes("{") ? bare.slice(bare.indexOf("{"), bare.lastIndexOf("}") + 1) : "";
  return /\$[\w{(@*#?!$-]|`/.test(active) || /\$['"]/.test(bare) || /,|\.\./.test(inBraces);
}

function unquote(word: string): string {
  return word.replace(
    PIECE,
    (_, double?: string, single?: string, escaped?: string) =>
      double?.replace(/\\([$`"\\])|\\\n/g, "$1") ?? single ?? (escaped === "\n" ? "" : (escaped ?? "")),
  );
}
