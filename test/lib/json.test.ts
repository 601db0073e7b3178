import fc from "fast-check";
import { expect, test } from "vitest";
import { numberKey } from "../../src/lib/exact-number.ts";
import { parseJson, readJson, writeJson } from "../../src/lib/json.ts";

test("whatever JSON.stringify writes is read back", () => {
  const property = fc.property(fc.json({ maxDepth: 5 }), (text) => {
    const parsed = parseJson(text);
    expect(parsed.ok && writeJson(parsed.value)).toBe(text);
  });
  fc.assert(property, { seed: 1 });
});

test("no number changes on its way through, and no two become one", () => {
  const number = fc.stringMatching(/^-?(0|[1-9]\d{0,24})(\.\d{1,24})?([eE][+-]?\d{1,3})?$/, {
    size: "medium",
  });
  const inFull = (text: string) => {
    const [, whole, fraction = "", exponent = "0"] = /^(-?\d+)(?:\.(\d+))?(?:e(.+))?$/i.exec(text)!;
    return BigInt(whole + fraction) * 10n ** BigInt(1100 + Number(exponent) - fraction.length);
  };
  const property = fc.property(number, number, (one, other) => {
    const written = writeJson(readJson(`[ ${one},"${one}\\\\",{"__proto__":\n${one}}]`));
    const kept = written.slice(1, written.indexOf(","));
    expect(written).toBe(`[${kept},"${one}\\\\",{"__proto__":${kept}}]`);
    expect(inFull(kept)).toBe(inFull(one));
    expect(numberKey(one) === numberKey(other)).toBe(inFull(one) === inFull(other));
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
});

test.each([
  ["{1234567890123456789:1}", "is not valid JSON (at character 1)"],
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
