import { Command } from "commander";
import fc from "fast-check";
import { expect } from "vitest";
import { flagOf, parseOmniArgv } from "../../src/plugins/chats/omni/command/argv.ts";
import { SERVED, SERVED_NAMES, type ServedName } from "../../src/plugins/chats/omni/command/commands.ts";
import { runPeerCommand } from "../../src/plugins/tools/peers/command.ts";
import { fuzz, fuzzLength, soup } from "./support.ts";

// The call that the words ask for is printed, and not made.
const echo = async (name, args) => ({ ok: true, value: { name, args } });

const TEXT = [
  "a",
  "b c",
  "-",
  "--",
  "-1001",
  "- milk",
  "=",
  "--json",
  "--help",
  "-h",
  "help",
  "--chat",
  "-o",
];
const texts = fc.oneof(fc.constantFrom("hello", "two words"), soup(TEXT, 2));

const omniCalls = fc.constantFrom(...SERVED_NAMES).chain((name) => {
  const flags = fc.constantFrom(
    "--json",
    ...(SERVED[name].flags ?? []).flatMap((flag) => flag.match(/(?<!\S)-\S+/g)!),
  );
  const word = fc.oneof(
    texts,
    flags,
    fc.tuple(flags, texts).map((pair) => pair.join("=")),
  );
  return fc.record({ name: fc.constant(name), words: fc.array(word, { maxLength: 5 }) });
});

/** Omni's own CLI is built on commander. Undefined when it refuses the words. */
function byCommander(name: ServedName, words: string[]) {
  const command = new Command().exitOverride().configureOutput({ writeOut() {}, writeErr() {} });
  for (const flag of ["--json", "--no-color", "--all", ...(SERVED[name].flags ?? [])]) command.option(flag);
  if (SERVED[name].args) command.arguments(SERVED[name].args);
  const flags = new Map<string, string>();
  for (const option of command.options.slice(3))
    command.on(`option:${option.name()}`, (value) => flags.set(option.long!.slice(2), value ?? ""));
  try {
    return { args: command.parse(words, { from: "user" }).args, flags };
  } catch {
    return undefined;
  }
}

fuzz(
  "omni's words read as commander reads them",
  omniCalls,
  ({ name, words }) => {
    const ours = parseOmniArgv([...name.split(" "), ...words]);
    // Text that starts with a dash is text here. Commander would look for short options in it.
    if (ours.kind !== "command" || words.some((word) => /^-o./s.test(word) || /^--[^=]*[^\w=-]/.test(word)))
      return false;
    const theirs = byCommander(name, words);
    if (!theirs) return false;
    const { invocation } = ours;
    const flags = new Map([...invocation.flags.keys()].map((key) => [key, flagOf(invocation, key)]));
    expect({ name: invocation.name, args: invocation.args, flags }).toEqual({ name, ...theirs });
    return true;
  },
  2000,
);

fuzz(
  "an omni call, written out, reads back the same",
  fc.tuple(fc.array(texts, { maxLength: 1 }), omniCalls),
  ([before, { name, words }]) => {
    const parsed = parseOmniArgv([...before, ...name.split(" "), ...words]);
    if (parsed.kind !== "command") return false;
    const { invocation } = parsed;
    const flags = [...invocation.flags].flatMap(([key, values]) => {
      const isSwitch = SERVED[invocation.name].flags!.includes(`--${key}`);
      return values.map((value) => (isSwitch ? `--${key}` : `--${key}=${value}`));
    });
    const again = parseOmniArgv([...invocation.name.split(" "), ...flags, "--", ...invocation.args]);
    expect(again).toEqual({ kind: "command", json: false, invocation });
    return true;
  },
  2000,
);

fuzzLength("an omni word", texts, (word) => [parseOmniArgv([word]), parseOmniArgv(["say", word])]);

const FORMS = {
  message: ["to", "text"],
  deliver: ["to", "name", "note"],
  "task create": ["to", "title", "text"],
  "task list": [],
  "task show": ["id"],
  "task update": ["id", "status", "result"],
  "room post": ["room", "text"],
  "room read": ["room"],
};
const forms = fc.constantFrom(...Object.keys(FORMS));
const peerWords = fc.array(fc.oneof(texts, fc.constantFrom("--no-reply", "--after", "3", "-", "--")), {
  maxLength: 4,
});

async function inTurn(args: string[]) {
  const read: string[] = [];
  const readFile = async (path: string) => (read.push(path), Buffer.from("-"));
  return { read, ...(await runPeerCommand(echo, { args, readFile } as never)) };
}

fuzz(
  "in-turn bulkhead passes on only what it was given",
  fc.tuple(fc.oneof(forms, texts), peerWords),
  async ([form, words]) => {
    const given = [...form.split(" "), ...words];
    const { exitCode, stdout, stderr, read } = await inTurn(given);
    expect(exitCode).toBe(stderr === "" ? 0 : 2);
    expect(stderr).not.toMatch(/[\x00-\x09\x0b-\x1f]/);
    if (!stdout.startsWith("{")) return false;
    const { args } = JSON.parse(stdout);
    expect(given).toEqual(expect.arrayContaining(FORMS[form].flatMap((key) => args[key] ?? [])));
    expect(read.filter((path) => path !== "-" && !(form === "deliver" && path === args.name))).toEqual([]);
    return true;
  },
);

fuzz(
  "in-turn bulkhead takes any text after --",
  fc.tuple(forms, fc.array(texts, { minLength: 3 })),
  async ([form, some]) => {
    const words = some.slice(0, FORMS[form].length);
    const { name, args } = JSON.parse((await inTurn([...form.split(" "), "--", ...words])).stdout);
    expect([name, FORMS[form].map((key) => args[key])]).toEqual([form.replace(" ", "_"), words]);
    return true;
  },
);
