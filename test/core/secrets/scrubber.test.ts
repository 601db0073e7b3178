import fc from "fast-check";
import { expect, test } from "vitest";
import { formsOf } from "../../../src/core/secrets/forms.ts";
import { Redactor } from "../../../src/core/secrets/redactor.ts";

const SECRET = "made-up/t0ken+<&>_9f8e7d6c";

function scrub(secrets: string[], bytes: Buffer, sizes: number[]) {
  const scrubber = new Redactor(secrets).scrubber();
  const out = [];
  for (let at = 0, turn = 0; at < bytes.length; turn++)
    out.push(scrubber.push(bytes.subarray(at, (at += sizes[turn % sizes.length]!))));
  return Buffer.concat([...out, scrubber.end()]);
}

test("however a stream is cut, exactly the bytes of every form are overwritten", () => {
  const text = (minLength: number) =>
    fc.string({ unit: fc.constantFrom(...'aab/+é\n"<:'), minLength, maxLength: 30 });
  const pieces = fc.array(fc.tuple(text(0), fc.nat(), fc.boolean()), { minLength: 1, maxLength: 5 });
  const sizes = fc.array(fc.integer({ min: 1, max: 50 }), { minLength: 1 });
  fc.assert(
    fc.property(fc.array(text(6), { minLength: 1, maxLength: 3 }), pieces, sizes, (secrets, parts, cuts) => {
      const forms = secrets.flatMap(formsOf);
      const bytes = Buffer.from(
        parts
          .map(
            ([filler, pick, whole]) => filler + forms[pick % forms.length]!.slice(0, whole ? undefined : -1),
          )
          .join(""),
      );
      const want = Buffer.from(bytes);
      for (const form of forms)
        for (let at = bytes.indexOf(form); at !== -1; at = bytes.indexOf(form, at + 1))
          want.fill("*", at, at + Buffer.byteLength(form));
      expect(scrub(secrets, bytes, cuts).toString("latin1")).toBe(want.toString("latin1"));
    }),
    { seed: 1, numRuns: 400 },
  );
});

test.each([
  ["JSON with escaped slashes", "made-up\\/t0ken+<&>_9f8e7d6c"],
  ["Go's JSON", "made-up/t0ken+\\u003c\\u0026\\u003e_9f8e7d6c"],
  [".NET's JSON", "made-up/t0ken\\u002B\\u003C\\u0026\\u003E_9f8e7d6c"],
  ["HTML", "made-up/t0ken+&lt;&amp;&gt;_9f8e7d6c"],
  ["a URL", "made-up%2Ft0ken%2B%3C%26%3E_9f8e7d6c"],
  ["a URL's path", "made-up/t0ken%2B%3C%26%3E_9f8e7d6c"],
  ["hex", Buffer.from(SECRET).toString("hex")],
])("a secret is found in %s", (_, spelled) => {
  expect(new Redactor([SECRET]).text(`(${spelled})`)).toBe("([redacted])");
});

test.each(["", "a", "x-access-token:", "ab"])("a secret is found in base64 after '%s'", (before) => {
  for (const encoding of ["base64", "base64url"] as const) {
    const scrubbed = scrub(
      [SECRET],
      Buffer.from(Buffer.from(`${before}${SECRET}`).toString(encoding)),
      [3],
    ).toString();
    expect(scrubbed).toMatch(/\*{33,}.{0,3}$/);
  }
});

test("the login inside a secret is a secret too, but a short password alone is not", () => {
  const redactor = new Redactor(["http://me:long%40password-1@proxy.test:3128", "bot:simple"]);
  expect(redactor.text(`long@password-1 ${btoa("me:long@password-1")} simple proxy.test`)).toBe(
    "[redacted] [redacted] simple proxy.test",
  );
});

test("what is held back does not tell a right guess at the next character from a wrong one", () => {
  const redactor = new Redactor([SECRET]);
  for (let known = 0; known < SECRET.length - 1; known++) {
    const released = [SECRET[known], "!", "\n"].map(
      (guess) => redactor.scrubber().push(Buffer.from(`>\n${SECRET.slice(0, known)}${guess}`)).length,
    );
    expect(released).toEqual([2, 2, known + 3]);
  }
});

test("what is held back is the same whatever the secret is, and however long", () => {
  const text = fc.string({ unit: fc.constantFrom(..."ab-/ \n}"), maxLength: 40 });
  const token = fc.string({ unit: fc.constantFrom(..."ab-/"), minLength: 6, maxLength: 500, size: "max" });
  const released = (secret: string, bytes: string) =>
    new Redactor([secret]).scrubber().push(Buffer.from(bytes)).length;
  fc.assert(
    fc.property(token, token, text, fc.nat(1500), (one, other, before, length) => {
      const guess = before + one.padEnd(length, "x").slice(0, length);
      expect(released(one, guess)).toBe(released(other, guess));
    }),
    { seed: 1, numRuns: 200 },
  );
});

test("ordinary text passes at once", () => {
  for (const text of ["data: made it\n\n", "no line end ", '{"a":"made"}'])
    expect(new Redactor(["made-up-t0ken"]).scrubber().push(Buffer.from(text)).toString()).toBe(text);
});

test("secrets that overlap, or that a message cut short, go whole", () => {
  expect(new Redactor(["abcdefgh", "efghijkl"]).text("<abcdefghijkl>")).toBe("<[redacted]>");
  expect(new Redactor([SECRET], true).text("made-up made-up/t0k… made-up")).toBe(
    "made-up [redacted]… made-up",
  );
});

test("outside the record, a guess at a secret's start comes back unchanged", () => {
  const guesses = { title: "made-up/t… made-up/x…" };
  expect(new Redactor([SECRET]).value(guesses)).toEqual(guesses);
});

test("keys and values are redacted at any depth", () => {
  expect(new Redactor([SECRET]).value({ a: [{ [SECRET]: SECRET }, 1, null] })).toEqual({
    a: [{ "[redacted]": "[redacted]" }, 1, null],
  });
});

test("a value that two secrets share stays hidden until both are removed", () => {
  const redactor = new Redactor([SECRET, SECRET]);
  redactor.remove(SECRET);
  expect(redactor.text(SECRET)).toBe("[redacted]");
  redactor.remove(SECRET);
  expect(redactor.text(SECRET)).toBe(SECRET);
});
