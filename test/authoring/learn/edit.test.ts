import { chmodSync, lstatSync, readFileSync, statSync, symlinkSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { ConfigFile } from "../../../src/authoring/learn/config-file.ts";
import { parseYaml } from "../../../src/config/document.ts";
import { project } from "../../support/project.ts";

const PATH = ["t", "allow", "commands"];
const open = (content) => new ConfigFile(project("").write("edit.yaml", content));

test.each([
  [
    "a block list",
    "t:\n  allow:\n    commands:\n    - a # why\n    # next\n  x: 1\n",
    "t:\n  allow:\n    commands:\n    - a # why\n    - id\n    # next\n  x: 1\n",
  ],
  [
    "a list that ends in a block",
    "t:\n  allow:\n    commands:\n      - run: |\n          a\n\nx: 1",
    "t:\n  allow:\n    commands:\n      - run: |\n          a\n      - id\n\nx: 1",
  ],
  ["a flow list", "t: { allow: { commands: [a, ] } } # c", "t: { allow: { commands: [a, id, ] } } # c"],
  ["an empty list", "t:\n  allow:\n    commands: []", "t:\n  allow:\n    commands: [id]"],
  ["an empty block", "t:\n  allow: {}\n", "t:\n  allow: {commands: [id]}\n"],
  ["a flow block", "t: { a: b }\n", "t: { a: b, allow: { commands: [id] } }\n"],
  ["no block", "t:\n    a: b # c", "t:\n    a: b # c\n    allow:\n        commands:\n            - id"],
  ["a block that another trigger copies", "t:\n  allow: &a\n    commands: [a]\nu: *a\n", undefined],
  ["a block that is a copy", "u: &a\n  commands: [a]\nt:\n  allow: *a\n", undefined],
  ["a merged block", "u: &a\n  allow: { commands: [a] }\nt:\n  <<: *a\n", undefined],
])("adding a rule to %s changes only that", (_, before, after) => {
  const file = open(before);
  expect([file.append(PATH, "id").ok, file.text]).toEqual([after !== undefined, after ?? before]);
});

test.each([
  ["UTF-8 with a mark", (text) => Buffer.from(`\ufeff${text}`)],
  ["UTF-16LE", (text) => Buffer.from(`\ufeff${text}`, "utf16le")],
  ["UTF-16BE", (text) => Buffer.from(text, "utf16le").swap16()],
])("a file in %s keeps its encoding, line endings, mode and link", (_, encode) => {
  const path = project("").write("real.yaml", encode("# é\nt:\r\n  allow:\r\n    commands:\r\n      - a"));
  chmodSync(path, 0o640);
  symlinkSync(path, `${path}.link`);
  const file = new ConfigFile(`${path}.link`);
  file.append(PATH, "id");
  expect(file.diff().slice(2)).toEqual(["@@ -4,2 +4,3 @@", "     commands:", "       - a", "+      - id"]);
  file.write();
  expect(readFileSync(path)).toEqual(
    encode("# é\nt:\r\n  allow:\r\n    commands:\r\n      - a\r\n      - id"),
  );
  expect([statSync(path).mode & 0o777, lstatSync(`${path}.link`).isSymbolicLink()]).toEqual([0o640, true]);
  expect(() => file.write()).toThrow("changed meanwhile");
});

test("no text in a rule becomes YAML of its own", () => {
  const text = fc.string({
    unit: fc.constantFrom(..."\n\r\t\"'\\#:-,[]{}*&!|> a1\u2028\u0085“", "true", "\n- "),
  });
  const layouts = ["t:\n  allow:\n    commands:\n      - a\n", "t: { allow: { commands: [a] } }"];
  const bulkhead = project("");
  const property = fc.property(
    fc.oneof(text, fc.dictionary(text, text, { noNullPrototype: true })),
    fc.constantFrom(...layouts),
    (rule, layout) => {
      const file = new ConfigFile(bulkhead.write("edit.yaml", layout));
      file.append(PATH, rule);
      expect(parseYaml("", file.text).data).toEqual({ t: { allow: { commands: ["a", rule] } } });
    },
  );
  fc.assert(property, { seed: 8, numRuns: 300 });
});
