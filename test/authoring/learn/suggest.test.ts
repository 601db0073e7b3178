import fc from "fast-check";
import { expect, test } from "vitest";
import { suggestRule } from "../../../src/authoring/learn/suggest.ts";
import { bindCommandRule, parseCommandWords } from "../../../src/core/policy/commands/rule.ts";

const scope = { pr: 17, branch: "-x", title: "two words" };
const exec = (argv, file = "/usr/bin/git") => ({ code: "program_not_allowed", file, argv });
const request = (url) => ({ code: "host_not_allowed", method: "POST", url });

test.each([
  [
    "puts the scope back",
    exec(["git", "fetch", "pull/17/head", "170", "two words"]),
    "git fetch pull/{{pr}}/head 170 {{title}}",
  ],
  ["keeps a star literal", exec(["git", "**", "-x"]), "git '**' -x"],
  ["knows a versioned program", exec(["python3"], "/usr/bin/python3.11"), "python3"],
  ["offers nothing for a program under a false name", exec(["ls"]), undefined],
  ["offers nothing for a program that the turn wrote", exec(["git"], "/workspace/git"), undefined],
  ["offers nothing for a planted placeholder", exec(["git", "{{pr}}"]), undefined],
  ["offers nothing for a redacted value", exec(["git", "[redacted]"]), undefined],
  ["offers nothing for a spent rule", { ...exec(["git"]), code: "max_reached" }, undefined],
  ["pins a path", request("https://f.example/pulls/17/a%20b"), "POST https://f.example/pulls/{{pr}}/a%20b"],
  [
    "pins a query",
    request("http://f.example:81/?n=17&q=a+b"),
    { request: "POST http://f.example:81/", query: { n: "{{pr}}", q: "a b" } },
  ],
  ["offers nothing for a planted wildcard", request("https://f.example/%2A%2A"), undefined],
  ["offers nothing for a credential", request("https://f.example/?access_token=x"), undefined],
])("a suggestion %s", (_, refusal, rule) => expect(suggestRule(refusal, scope)?.rule).toEqual(rule));

test("a suggested command rule allows the refused arguments, and no others", () => {
  const arg = fc.string({ unit: fc.constantFrom(..."*'\"\\ {}-/=|a", "17", "-x"), maxLength: 5 });
  const property = fc.property(fc.array(arg, { maxLength: 3 }), (args) => {
    const rule = suggestRule(exec(["git", ...args]), scope)?.rule;
    fc.pre(rule !== undefined);
    const { words } = bindCommandRule({ id: "", text: rule, words: parseCommandWords(rule).value }, scope);
    expect(words).toEqual(["git", ...args].map((text) => ({ text })));
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});
