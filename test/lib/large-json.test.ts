import fc from "fast-check";
import { expect, test } from "vitest";
import { z } from "zod";
import { type Json, type JsonObject, parseJson, pick, readJson, writeJson } from "../../src/lib/json.ts";
import { parseLarge, readWritten, rewriteText, rewriteValue } from "../../src/lib/large-json/read.ts";
import { piecesOf, textOf, withKey } from "../../src/lib/large-json/view.ts";
import { atOnce, inSlices } from "../../src/lib/slices.ts";
import { sized } from "../support/size.ts";

const TOKENS = String.raw`{ } [ ] , : "a" "\u0061" "b" "__proto__" "\"]," "\\" "\x" "é😀" "\ud800" " 0 -0 1.50 1e3 01 1. - 12345678901234567890 true null []`;
const token = fc.constantFrom(...TOKENS.split(" "), " ", "\n", "\u00a0", '"\t"', "");
const valid = fc
  .tuple(fc.jsonValue({ depthSize: "large" }), fc.nat(1))
  .map(([value, indent]) => JSON.stringify(value, null, indent));
const damaged = fc
  .tuple(valid, fc.nat(), fc.nat(2), token)
  .map(
    ([text, at, length, put]) =>
      text.slice(0, at % text.length) + put + text.slice((at % text.length) + length).toWellFormed(),
  );
const { loose } = fc.letrec<{ loose: string }>((tie) => ({
  loose: fc.oneof(
    { maxDepth: 3 },
    token,
    fc.array(tie("loose"), { maxLength: 3 }).map((items) => `[${items.join()}]`),
    fc
      .array(fc.tuple(fc.constantFrom('"a"', '"\\u0061"', '"b"', '"__proto__"', '"c"'), tie("loose")), {
        maxLength: 3,
      })
      .map((members) => `{${members.map((member) => member.join(":")).join()}}`),
  ),
}));

test("wherever a text is cut, it is taken, refused and read as the whole would be", () => {
  let cutUp = 0;
  fc.assert(
    fc.property(fc.oneof(valid, damaged, loose), fc.nat(12), (text, pieceLength) => {
      const [whole, large] = [parseJson(text), atOnce(parseLarge(text, pieceLength))];
      expect(large.ok).toBe(whole.ok);
      if (!large.ok || !whole.ok) return;
      if (piecesOf(large.value)) cutUp++;
      const written = writeJson(whole.value);
      expect(writeJson(readJson(textOf(large.value)))).toBe(written);
      expect(textOf(large.value)).toHaveLength(written.length);
      expect(writeJson(readJson(writeJson(large.value)))).toBe(written);
    }),
    { seed: 1, numRuns: sized(3000, 300_000) },
  );
  expect(cutUp).toBeGreaterThan(300);
});

const members = Array.from({ length: 12_000 }, (_, index) => `"key${index}":${index}`).join();
const list = Array.from({ length: 5000 }, (_, index) => index).join();
const wide = `{"pr":{"id":12345678901234567890,"list":[${list}],"draft":null},${members}}`;

test.each([
  [`{${members},"k\\u0065y7":1}`, 'repeats the key "key7"'],
  [`{${members},}`, "is not valid JSON"],
  [`{${members}`, "is not valid JSON (it is cut short)"],
  [`${"[".repeat(64)}{${members}}${"]".repeat(64)}`, "is nested deeper than 64 levels"],
  [`[${"0,".repeat(1_000_000)}0]`, "holds too many values"],
])("large text %# is refused", async (text, reason) => {
  expect(await inSlices(parseLarge(text))).toEqual({ ok: false, reason });
});

test.each([
  ["sent", () => (atOnce(parseLarge(wide)) as { value: Json }).value],
  ["stored", () => readWritten(wide)],
])("a large value that was %s reads like any other, and is changed only by copy", (_, read) => {
  const value = read() as JsonObject;
  const paths = ["key11999", "pr.list.4999", "pr.list.0", "pr.list.5000", "pr.draft", "draft", "toString"];
  expect(paths.map((path) => pick(value, path))).toEqual([
    11999,
    4999,
    0,
    undefined,
    null,
    undefined,
    undefined,
  ]);
  expect(String(pick(value, "pr.id"))).toBe("12345678901234567890");
  const schema = z.object({ key5: z.number(), pr: z.object({ list: z.array(z.number()) }) });
  expect(schema.parse(value)).toEqual(schema.parse(JSON.parse(wide)));
  expect(() => (value.key5 = 1)).toThrow(TypeError);

  const changed = withKey(withKey(withKey(value, "pr", undefined), "key5", "five"), "forge", {});
  expect(textOf(changed)).toBe(`{${members.replace('"key5":5', '"key5":"five"')},"forge":{}}`);
  expect(textOf(value)).toBe(wide);
});

test("a large text is rewritten in every piece", () => {
  const change = (json: string): string => json.replace(/"(key11\d*|list)"/g, '"new $1"');
  expect(atOnce(rewriteText(wide, change))).toBe(change(wide));
});

test("wherever an object is cut, keys that a rewrite makes equal leave one, with the last value", () => {
  const key = fc.constantFrom("a", "b", "x", "x1", "x2", "x3", "__proto__");
  const { object } = fc.letrec<{ object: JsonObject }>((tie) => ({
    object: fc.dictionary(key, fc.oneof({ maxDepth: 2 }, fc.nat(), fc.array(fc.nat()), tie("object"))),
  }));
  const change = (json: string): string => writeJson(readJson(json.replace(/"x\d"/g, '"x"')));
  fc.assert(
    fc.property(object, fc.nat(40), (value, pieceLength) => {
      const text = writeJson(value);
      const { value: large } = atOnce(parseLarge(text, pieceLength)) as { value: Json };
      const rewritten = textOf(atOnce(rewriteValue(large, change)));
      expect(parseJson(rewritten)).toEqual(parseJson(change(text)));
    }),
    { seed: 1, numRuns: sized(500, 50_000) },
  );
});
