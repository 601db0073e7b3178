import fc from "fast-check";
import { expect, test } from "vitest";
import { formsOf } from "../../../src/core/secrets/forms.ts";
import { Marks } from "../../../src/core/secrets/marks.ts";

const SECRETS = ["abcdefgh", "efghijkl", 'é"quo\\ted'];
const FORMS = SECRETS.flatMap(formsOf);
const marks = new Marks("key", FORMS);
const MARK = marks.mark(SECRETS[0]!);

test("any text, JSON or bytes is stored without its secrets and opens as it was", () => {
  const pieces = [
    ...FORMS,
    "abcd",
    "ijkl",
    MARK,
    MARK.slice(0, -1),
    MARK.slice(10),
    "[redacted:",
    ":",
    "]",
    "+4]",
  ];
  const texts = fc.array(fc.constantFrom(...pieces), { maxLength: 6 }).map((parts) => parts.join(""));
  fc.assert(
    fc.property(texts, (text) => {
      const json = `{${JSON.stringify(text)}:[${JSON.stringify(text)},1234567890123456789]}`;
      const bytes = Buffer.concat([Buffer.from([0xff]), Buffer.from(text)]);
      const stored = [marks.mark(text), marks.markJson(json), marks.markBytes(bytes)] as const;
      for (const form of FORMS) expect(stored.join(" ")).not.toContain(form);
      expect([marks.open(stored[0]), marks.openJson(stored[1]), marks.openBytes(stored[2])]).toEqual([
        text,
        json,
        bytes,
      ]);
    }),
    { seed: 1, numRuns: 300 },
  );
});

test("secrets that overlap are marked whole", () => {
  expect(marks.mark("<abcdefghijkl>")).toMatch(/^<\[redacted:\w{20}\]\[redacted:\w{20}\+4\]>$/);
});

test("a mark is of no use without both the secret and the store's key", () => {
  for (const other of [new Marks("key", formsOf("another one")), new Marks("other key", FORMS)])
    expect([other.canOpen(MARK), other.open(MARK)]).toEqual([false, "[redacted]"]);
});

test("a name stays short and distinct, and the same when it is marked again", () => {
  const names = ["a", "b"].map((end) => marks.markName(SECRETS[0]!.repeat(250) + end));
  expect(names.map((name) => name.length)).toEqual([31, 31]);
  expect(names[0]).not.toBe(names[1]);
  expect(marks.markName(marks.markName("chat abcdefgh"))).toBe(`chat ${MARK}`);
});

test("a name does not keep a secret that it has partly escaped", () => {
  const name = new Marks("key", formsOf("p@ss!word")).markName("t/p@ss%21word");
  expect(name).toMatch(/^\[redacted:\w{20}\]$/);
});
