import fc from "fast-check";
import { expect, test } from "vitest";
import { splitShellLine } from "../../../src/authoring/explain/shell.ts";
import { compilePattern } from "../../../src/core/policy/pattern.ts";
import { textsIn } from "../../../src/oversight/findings/drops.ts";
import { deliver, project } from "../../support/project.ts";

const withPattern = (pattern: string) =>
  project({
    triggers: {
      t: {
        agent: "shell",
        webhook: { scheme: "github", secret: { env: "HOOK_SECRET" } },
        scope: { branch: { from: "branch", pattern } },
        prompt: "true",
      },
    },
  });

test("a pattern with nested repeats turns a long branch down, and the host goes on", async () => {
  const { url } = await withPattern("([a-z0-9]+[-/]?)+").serve();
  const refused = await deliver(`${url}/hooks/t`, { branch: `${"a".repeat(57)}_v2` });
  expect([refused.status, refused.body.error.code]).toEqual([422, "scope_invalid"]);
  expect((await deliver(`${url}/hooks/t`, { branch: "fix/login-2" })).body.status).toBe("accepted");
});

test.each([
  ["(?!main$).*", "looks ahead or behind, which cannot run in linear time"],
  [".*(?<!\\.lock)", "leave values out with `when"],
  ["(\\w+)-\\1", "refers back to a group"],
  ["(?<a>\\w+)-\\k<a>", "refers back to a group"],
  ["(a{1,100}){1,100}", "over 1,000 times"],
])("check refuses %s, with the cause and the fix", async (pattern, message) => {
  const { code, stderr } = await withPattern(pattern).cli(["check"]);
  expect(code).toBe(2);
  expect(stderr).toContain(message);
});

test.each([
  "a|b1",
  "^[a-z]+$",
  "\\S+",
  "[^\\s/]+(/[\\w-.]+)?",
  "\\w+\\s\\d*?",
  "(?<name>a|\\u00e9)+\\.?",
  "[(?=a]+\\\\1",
  "\\ba\\b.{0,3}",
])("%s matches what it does in JavaScript", (pattern) => {
  const matches = compilePattern(pattern).value;
  const text = fc.string({ unit: fc.constantFrom(..."ab1é/.-=\\ \u00a0\u3000"), maxLength: 5 });
  const property = fc.property(text, (one) => matches(one) === new RegExp(`^(?:${pattern})$`).test(one));
  fc.assert(property, { seed: 1, numRuns: 2000 });
});

test("the host's own patterns get through an agent's longest texts", () => {
  expect(textsIn("s", `${"/".repeat(3e6)} x`)).toHaveLength(1);
  expect(splitShellLine(`echo ${"{,".repeat(60_000)}`).ok).toBe(true);
  expect(splitShellLine("echo {a,b}").ok).toBe(false);
});
