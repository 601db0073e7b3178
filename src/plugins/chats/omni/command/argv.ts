import { quote } from "../../../../lib/text.ts";
import { SERVED, SERVED_NAMES, type ServedName } from "./commands.ts";

export const MAX_ARGS = 256;
export const MAX_ARGV_BYTES = 1024 * 1024;

export interface Invocation {
  name: ServedName;
  args: string[];
  /** Every value of each flag, in order, keyed without dashes. A flag given bare holds "". */
  flags: ReadonlyMap<string, readonly string[]>;
}

export type ParsedArgv = { json: boolean } & (
  | { kind: "command"; invocation: Invocation }
  | { kind: "help"; topic?: ServedName }
  | { kind: "version" }
  | { kind: "other"; words: string[] }
  | { kind: "malformed"; name?: ServedName; problem: string }
);

const GLOBAL_SWITCHES = ["--json", "--no-color", "--all"];
const HELP = ["--help", "-h"];
const ALIASES = new Map([
  ["--instances", "--instance"],
  ["--instance-ids", "--instance"],
]);

/** Reads what follows `omni`, as the real CLI does. */
export function parseOmniArgv(argv: readonly string[]): ParsedArgv {
  const json = argv.includes("--json");
  if (argv.length > MAX_ARGS || argv.reduce((sum, arg) => sum + Buffer.byteLength(arg), 0) > MAX_ARGV_BYTES) {
    return { kind: "malformed", json, problem: `more than ${MAX_ARGS} arguments or ${MAX_ARGV_BYTES} bytes` };
  }
  const words: string[] = [];
  let wantsHelp = false;
  for (const [at, token] of argv.entries()) {
    if (GLOBAL_SWITCHES.includes(token)) continue;
    if (words.length === 0 && (token === "-V" || token === "--version")) return { kind: "version", json };
    if (HELP.includes(token) || (token === "help" && words.length === 0)) {
      wantsHelp = true;
      continue;
    }
    words.push(token);
    const name = SERVED_NAMES.find((name) => sameWords(name.split(" "), words));
    if (name && wantsHelp) return { kind: "help", json, topic: name };
    if (name) return parseOptions(name, argv.slice(at + 1), argv.slice(0, at).includes("--json"));
    if (words.length === 2) return { kind: "other", json, words };
  }
  const [first] = words;
  const isGroup = first !== undefined && SERVED_NAMES.some((name) => name.startsWith(`${first} `));
  return first === undefined || isGroup ? { kind: "help", json } : { kind: "other", json, words };
}

function parseOptions(name: ServedName, tokens: readonly string[], jsonBefore: boolean): ParsedArgv {
  let json = jsonBefore;
  const malformed = (problem: string): ParsedArgv => ({ kind: "malformed", json, name, problem });
  const args: string[] = [];
  const flags = new Map<string, string[]>();
  const rest = [...tokens];
  for (let token = rest.shift(); token !== undefined; token = rest.shift()) {
    if (token === "--") args.push(...rest.splice(0));
    else if (HELP.includes(token)) return { kind: "help", json, topic: name };
    else if (GLOBAL_SWITCHES.includes(token)) json ||= token === "--json";
    else if (!isFlag(token)) args.push(token);
    else {
      const equals = token.indexOf("=");
      const given = equals === -1 ? token : token.slice(0, equals);
      const spec = SERVED[name].flags?.find((flag) => flag.split(" ").includes(ALIASES.get(given) ?? given));
      const takesValue = spec !== undefined && /[>\]]$/.test(spec);
      if (spec === undefined || (equals !== -1 && !takesValue)) {
        return malformed(`unknown option ${quote(token)}`);
      }
      let value = equals === -1 ? undefined : token.slice(equals + 1);
      if (spec.endsWith(">")) {
        value ??= rest.shift();
        if (value === undefined) return malformed(`option '${spec}' argument missing`);
      } else if (takesValue && rest[0] !== undefined && rest[0] !== "--" && !isFlag(rest[0]))
        value ??= rest.shift();
      const key = spec.replace(/^(-\w )?--| .*/g, "");
      flags.set(key, [...(flags.get(key) ?? []), value ?? ""]);
    }
  }
  const wanted = SERVED[name].args?.split(" ") ?? [];
  const missing = wanted[args.length];
  if (missing?.startsWith("<")) return malformed(`missing required argument '${missing.replace(/\W/g, "")}'`);
  if (args.length > wanted.length && !wanted.at(-1)?.endsWith("...>")) {
    return malformed(`too many arguments for '${name}'. Put text in quotes`);
  }
  return { kind: "command", json, invocation: { name, args, flags } };
}

/** A group's id (`-1001234`) and a list ("- milk") start with a dash too. */
function isFlag(token: string): boolean {
  return /^--?[a-zA-Z][\w-]*(=|$)/.test(token);
}

function sameWords(a: readonly string[], b: readonly string[]): boolean {
  return a.length === b.length && a.every((word, index) => word === b[index]);
}

/** Of repeated flags the last wins. */
export function flagOf(invocation: Invocation, name: string): string | undefined {
  return invocation.flags.get(name)?.at(-1);
}

/** A switch as the API takes it: true, or left out. */
export function switchOf(invocation: Invocation, name: string): true | undefined {
  return invocation.flags.has(name) || undefined;
}

const SEND_KINDS = {
  text: "value",
  media: "value",
  reaction: "value",
  sticker: "value",
  contact: "switch",
  location: "switch",
  poll: "value",
  embed: "switch",
  presence: "value",
  tts: "value",
  forward: "switch",
};
export type SendKind = keyof typeof SEND_KINDS;

/** The first kind present wins, in the real CLI's order. An empty value counts as absent. */
export function sendKindOf(invocation: Invocation): SendKind | undefined {
  return (Object.keys(SEND_KINDS) as SendKind[]).find((kind) =>
    SEND_KINDS[kind] === "switch" ? switchOf(invocation, kind) : flagOf(invocation, kind),
  );
}
