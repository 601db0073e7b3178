import fc from "fast-check";
import { expect } from "vitest";
import { unwrapPayload } from "../../src/core/verify/form.ts";
import { parseJson, readJson, writeJson } from "../../src/lib/json.ts";
import { parseLarge } from "../../src/lib/large-json/read.ts";
import { textOf } from "../../src/lib/large-json/view.ts";
import { atOnce } from "../../src/lib/slices.ts";
import { holdsAll, indexedWords, readSearch } from "../../src/oversight/audit/words.ts";
import { parseForm } from "../../src/plugins/sources/webhook/schemes/slack-form.ts";
import { fuzz, fuzzLength, mutants, soup } from "./support.ts";

const jsons = mutants(
  [
    '{"a":[1,{"b":"],\\""},[]],"c":{"\\u0061":-1.50e3,"b":null}}',
    '[[[0, 1], {}], "é", 12345678901234567890]',
  ],
  [...'{}[],:"\\ 0e.-', '"a":1,', '"\\u0061"', "[1,2]", "true"],
);

fuzz(
  "large JSON is taken, refused and read as the whole would be",
  fc.tuple(jsons, fc.nat(12)),
  ([text, pieceLength]) => {
    const [whole, large] = [parseJson(text), atOnce(parseLarge(text, pieceLength))];
    expect(large.ok).toBe(whole.ok);
    if (!large.ok || !whole.ok) return false;
    for (const written of [textOf(large.value), writeJson(large.value)])
      expect(writeJson(readJson(written))).toBe(writeJson(whole.value));
    return true;
  },
  300,
);

fuzzLength("JSON in pieces", jsons, (text) => atOnce(parseLarge(text, 1000)), 5);

const forms = mutants(
  ["a=1&b=x+y", "text=%C3%A9%26&__proto__=1"],
  ["&", "=", "+", "%", "%2", "%41", "%ff", "%C3", "a"],
).map(
  // A sender escapes all else.
  (text) => text.replace(/[^\0-\x7f]+/g, (run) => encodeURIComponent(run.toWellFormed())),
);

fuzz(
  "a form is read as URLSearchParams reads it",
  forms,
  (text) => {
    const read = atOnce(parseForm(Buffer.from(text)));
    if (!read.ok) return false;
    expect(new Map(Object.entries(read.value))).toEqual(new Map(new URLSearchParams(`?${text}`)));
    const wrapped = new URLSearchParams({ payload: text }).toString();
    expect(String(atOnce(unwrapPayload(Buffer.from(wrapped))))).toBe(text);
    const body = Buffer.from(wrapped);
    expect(String(atOnce(unwrapPayload(body, body)))).toBe(text);
    return true;
  },
  300,
);

fuzzLength("a form", forms, (text) => atOnce(parseForm(Buffer.from(text))), 5);

const searches = soup(
  ["abc", "ab", "42", " ", " ", "=", "-", "日本", "Σ", "İ", "ﬁ", "\u0301", "x".repeat(63), "𐐀"],
  5,
);

fuzz(
  "a search finds its own text, and the index holds the words of all that it finds",
  fc.tuple(searches, searches, searches),
  ([before, search, after]) => {
    const terms = readSearch(search);
    expect(
      holdsAll(
        [search],
        terms.filter(({ words }) => words.length > 0),
      ),
    ).toBe(true);
    const texts = [before, search + after];
    if (!holdsAll(texts, terms)) return false;
    const index = indexedWords(texts).split(" ");
    for (const { word, isPrefix } of terms.flatMap(({ words }) => words))
      expect(index.some((one) => (isPrefix ? one.startsWith(word) : one === word))).toBe(true);
    return true;
  },
  300,
);

fuzzLength(
  "an entry's text",
  searches,
  (text) => [indexedWords([text]), holdsAll([text], readSearch("abc pr=42"))],
  3,
);
