import fc from "fast-check";
import { expect, test } from "vitest";
import { parseJson } from "../../src/lib/json.ts";

test("whatever JSON.stringify writes is read back", () => {
  const property = fc.property(fc.json({ maxDepth: 5 }), (text) => {
    expect(parseJson(text)).toEqual({ ok: true, value: JSON.parse(text) });
  });
  fc.assert(property, { seed: 1 });
});

test.each([
  ['{"a":1,"\\u0061":2}', 'repeats the key "a"'],
  ["[".repeat(65) + "]".repeat(65), "is nested deeper than 64 levels"],
  [Buffer.from([0x22, 0xff, 0x22]), "is not valid UTF-8"],
  [" ", "is not valid JSON (it is empty)"],
  ["```json\n{}\n```", "is not valid JSON (line 1 has a Markdown fence)"],
  ['{"url": "http://a#b",\n// why\n"b": 1}', "is not valid JSON (line 2 has a comment)"],
  ['{\n"a": 1,\n}', "is not valid JSON (line 2 has a comma before a closing bracket)"],
  ['{"a": NaN}', "is not valid JSON (line 1 has a word that JSON does not have)"],
  ["{} {}", "is not valid JSON (at character 3)"],
])("%j %s", (source, reason) => {
  expect(parseJson(source)).toEqual({ ok: false, reason });
});
