import { expect, test } from "vitest";
import { parseCommandWords, wordsMatch } from "../../../src/core/policy/commands/rule.ts";
import { readScopeValue } from "../../../src/core/policy/scope.ts";
import { firstMismatch } from "../../../src/core/policy/when.ts";

const integer = { type: "integer", optional: false } as const;
const string = { type: "string", optional: false } as const;

test.each([
  [integer, 17, 17],
  [integer, "17", 17],
  [integer, 0, 0],
  [string, 17, "17"],
  [{ ...string, pattern: "a|b" }, "b", "b"],
  [{ ...string, oneOf: ["dev"] }, "dev", "dev"],
  [{ ...integer, optional: true }, null, undefined],
])("%j pins %j", (type, value, pinned) => {
  expect(readScopeValue(type, value)).toEqual({ ok: true, value: pinned });
});

test.each([
  ...["017", "+1", "-1", "1e3", " 1", "1\n", 1.5, 2 ** 53, true, [1], {}, undefined].map((value) => [
    integer,
    value,
  ]),
  ...["", "a\nb", "a\0", "\x1b[2J", "\u202e", "\ud800", "x".repeat(257), 2 ** 60].map((value) => [
    string,
    value,
  ]),
  [{ ...string, pattern: "a|b" }, "ab"],
  [{ ...string, oneOf: ["dev"] }, "Dev"],
  [{ ...integer, optional: true }, "x"],
])("%j does not fit %j", (type, value) => {
  expect(readScopeValue(type, value).ok).toBe(false);
});

test.each([
  ["a", ["1"], false, { a: 1 }, true],
  ["a.0.b", ["true"], false, { a: [{ b: true }] }, true],
  ["a", ["x"], false, {}, false],
  ["a", ["x"], false, { a: ["x"] }, false],
  ["a", ["x"], true, {}, true],
  ["a", ["x"], true, { a: "x" }, false],
  ["constructor.name", ["Object"], false, {}, false],
])("when %s is %j (negated: %s) on %j gives %s", (path, values, negated, payload, matches) => {
  expect(firstMismatch([{ path, values, negated }], payload) === undefined).toBe(matches);
});

test.each([
  ["diff **", ["diff"], true],
  ["diff **", ["diff", "--stat", "x"], true],
  ["diff **", ["difftool"], false],
  ["show *", ["show", "HEAD"], true],
  ["show *", ["show", "--output=x"], false],
  ["show *", ["show"], false],
  ["show *", ["show", "a", "b"], false],
  [`commit -m "two words"`, ["commit", "-m", "two words"], true],
  ["ls '*'", ["ls", "*"], true],
  ["ls '*'", ["ls", "x"], false],
])("the words %s against %j give %s", (rule, args, matches) => {
  expect(wordsMatch(parseCommandWords(rule).value, args)).toBe(matches);
});
