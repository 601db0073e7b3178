import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parseOmniArgv } from "../../../../../src/plugins/chats/omni/command/argv.ts";
import { REFUSED, SERVED_NAMES } from "../../../../../src/plugins/chats/omni/command/commands.ts";
import { commandTable } from "../../../../../src/plugins/chats/omni/command/help.ts";
import {
  decideOmni,
  OMNI_EXTRAS,
  omniInstructions,
} from "../../../../../src/plugins/chats/omni/command/index.ts";

const free = { extras: [] };

test.each([
  ["keeps repeated flags in order", ["send", "--to", "1", "--to=2"], [], { to: ["1", "2"] }],
  ["takes a value that looks like a flag", ["send", "--text", "--to"], [], { text: ["--to"] }],
  ["knows the hidden names of --instance", ["send", "--instance-ids", "i"], [], { instance: ["i"] }],
  [
    "leaves an optional value out",
    ["say", "hi", "--reply", "--chat", "c"],
    ["hi"],
    { reply: [""], chat: ["c"] },
  ],
  ["takes an optional value", ["say", "--reply", "7", "hi"], ["hi"], { reply: ["7"] }],
  ["takes no `--` as an optional value", ["say", "--reply", "--", "-x"], ["-x"], { reply: [""] }],
  ["takes a Telegram group id as an argument", ["chats", "get", "-1001"], ["-1001"], {}],
  ["takes a list as text", ["say", "- milk\n- eggs"], ["- milk\n- eggs"], {}],
  ["takes all after -- as text", ["say", "--", "--chat"], ["--chat"], {}],
  ["takes --json anywhere", ["--json", "chats", "--json", "get", "c"], ["c"], {}],
  ["knows -o", ["music", "a", "b", "-o", "f"], ["a", "b"], { output: ["f"] }],
])("the parser %s", (_, argv, args, flags) => {
  const { invocation } = parseOmniArgv(argv);
  expect({ args: invocation.args, flags: Object.fromEntries(invocation.flags) }).toEqual({ args, flags });
});

test.each([
  ["say", "missing required argument 'text'"],
  ["say a b", "too many arguments"],
  ["send --text", "argument missing"],
  ["send --voice=1", "unknown option"],
  ["where --server other", "unknown option"],
  ["--server other where", "is not a command"],
  ["constructor", "is not a command"],
  ["chats frobnicate", "is not a command"],
  ["open Bruno", "changes the active chat"],
  ["chats list", "reads across chats"],
  ["keys create", "administers Omni"],
  [`imagine ${"x ".repeat(256)}`, "more than 256 arguments"],
])("`omni %.30s` is refused", (line, reason) => {
  const decision = decideOmni(free, line.split(" "));
  expect(decision).toMatchObject({ allowed: false, reason: expect.stringContaining(reason) });
});

test("every refused command is refused under its own name, with what to use instead", () => {
  const names = REFUSED.flatMap((group) => group.names);
  expect(new Set([...names, ...SERVED_NAMES]).size).toBe(names.length + SERVED_NAMES.length);
  for (const command of names) {
    expect(decideOmni({ extras: OMNI_EXTRAS }, [...command.split(" "), "x"])).toMatchObject({
      allowed: false,
      command,
      instead: expect.stringContaining("`omni "),
    });
  }
});

test.each([...OMNI_EXTRAS.map((name) => [`${name} x`, name]), ["send --tts x", "speak"]])(
  "`omni %s` needs %s in allow.omni",
  (line, extra) => {
    const others = OMNI_EXTRAS.filter((name) => name !== extra);
    expect(decideOmni({ extras: others }, line.split(" ")).reason).toContain(`"${extra}"`);
    expect(decideOmni({ extras: [extra] }, line.split(" "))).toMatchObject({ allowed: true, writes: true });
  },
);

test("a decision says whether the command writes", () => {
  expect(decideOmni(free, ["say", "hi"])).toEqual({ allowed: true, command: "say", writes: true });
  expect(decideOmni(free, ["history"])).toEqual({ allowed: true, command: "history", writes: false });
  expect(decideOmni(free, ["say", "--help"])).toEqual({ allowed: true, command: "help", writes: false });
});

test("the instructions offer what the policy allows, and nothing else", () => {
  const policy = { extras: ["see"] };
  const offered = [...omniInstructions(policy).matchAll(/^- `omni ([a-z ]+?)(?: [<[].*)?`/gm)].map(
    (m) => m[1],
  );
  const off = OMNI_EXTRAS.filter((name) => name !== "see");
  expect(offered).toEqual(SERVED_NAMES.filter((name) => !off.includes(name)));
});

test("the table in the docs is the command table", () => {
  const page = readFileSync(
    new URL("../../../../../docs/reference/omni-commands.md", import.meta.url),
    "utf8",
  );
  const rows = page
    .slice(page.indexOf("| Command "))
    .split("\n\n")[0]
    .trimEnd()
    .split("\n")
    .map((line) => line.split(/\s*\|\s*/).slice(1, -1));
  expect(rows.toSpliced(1, 1)).toEqual(commandTable());
});
