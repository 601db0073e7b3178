import { expect, test } from "vitest";
import { turnOps } from "../../../src/engine/turns/sql.ts";
import { cut } from "../../../src/lib/text.ts";
import { project } from "../../support/project.ts";
import { upstream } from "../../support/upstream.ts";

/** An agent that replies with its prompt. */
const parrot = (trigger: string) =>
  project(
    `version: 1\nagents: { a: { runtime: command, command: [cat] } }\ntriggers:\n  t:\n    agent: a\n${trigger}`,
    {
      database: null,
    },
  );

test.each([
  [
    "a block",
    "|\n      \u3000段落です。\n      Note:\u00a0be brief.\n      - \u00a0One",
    "\u3000段落です。\nNote:\u00a0be brief.\n- \u00a0One",
  ],
  ["quotes", '"Hello.\n      Note:\u00a0be brief."', "Hello. Note:\u00a0be brief."],
])("unusual spaces in %s reach the agent as text", async (_, written, prompt) => {
  expect((await parrot(`    prompt: ${written}\n`).run("t")).turn.reply).toBe(prompt);
});

test.each([
  "    prompt:\u00a0Hello",
  "    prompt: |\n      Hello\n\u3000\u3000dry_run: true",
  "    allow:\n      commands:\n        -\u00a0ls",
])("one where YAML needs a plain space is named: %j", (lines) =>
  expect(parrot(lines).load()).rejects.toThrow("unusual space"),
);

test("an absent scope value whose name starts with `payload` does not hide the event", async () => {
  const bulkhead = parrot(
    '    scope: { payload_kind: { from: kind, optional: true } }\n    prompt: "{{payload_kind}}"',
  );
  expect((await bulkhead.run("t", { payload: { title: "Hello" } })).turn.reply).toContain(
    '{"title":"Hello"}',
  );
});

test("a lookup's answer may start with a byte-order mark", async () => {
  const { url } = await upstream((_, response) => response.end('\ufeff{"id":7}'));
  const bulkhead = parrot(
    `    scope: { id: { type: integer, lookup: { request: "GET ${url}/", pick: id } } }\n    prompt: "{{id}}"`,
  );
  expect((await bulkhead.run("t")).turn.reply).toBe("7");
});

test("a quoted payload that is cut says so, and where the rest is", async () => {
  const { turn } = await parrot('    prompt: "{{payload.log}}"').run("t", {
    payload: { log: "x".repeat(50_000) },
  });
  expect(turn.reply).toMatch(
    /x…\n\[Cut at 32,000 of 50,000 characters\.\]\n<\/untrusted-\w+>\nAll of it is in \/run\/bulkhead\/event\.json\./,
  );
});

test("a 5 MB reply, and an entry that is too long for the record, say where they were cut", async () => {
  const bulkhead = parrot("");
  const { turn, entries } = await bulkhead.run("t", { prompt: "x".repeat(5e6) });
  const { reply } = await (await bulkhead.host()).store.run(turnOps.turn, turn.id);
  expect(reply.slice(2 ** 20 - 1)).toBe("x…\n[Cut at 1,048,576 of 5,000,000 characters.]");
  expect(cut(reply, 2)).toBe("xx…\n[Cut at 2 of 5,000,000 characters.]");
  expect(entries.filter(({ data }) => data.cut_at).map(({ kind, data }) => [kind, data.cut_at])).toEqual([
    ["prompt", 65_536],
  ]);
});
