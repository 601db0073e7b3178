import fc from "fast-check";
import { expect } from "vitest";
import {
  bindCommandRule,
  literalWords,
  parseCommandWords,
  shellLine,
  wordsMatch,
} from "../../src/core/policy/commands/rule.ts";
import {
  bindNetworkRule,
  originMatches,
  parseRequestPattern,
  pathMatches,
} from "../../src/core/policy/network/rule.ts";
import { parseUrl, urlOf } from "../../src/core/policy/network/target.ts";
import { placeholdersIn } from "../../src/core/policy/template.ts";
import { coprocess, fuzz, fuzzLength, mutants, soup } from "./support.ts";

const SHELL = [
  "git",
  "a",
  " ",
  " ",
  " ",
  '"',
  "'",
  "\\",
  "\\\\",
  '""',
  "*",
  "**",
  "-x",
  "|",
  ";",
  "{{pr}}",
  "$a",
];
const commandRules = fc.oneof(soup(SHELL), mutants(["git diff **", `cat * "a b" 'c*' \\* {{ pr }}`], SHELL));

const SHLEX = `
import json, shlex, sys
for line in sys.stdin:
    text, spaces = json.loads(line)
    words = shlex.shlex(text, posix=True)
    words.whitespace, words.whitespace_split, words.commenters = spaces, True, ""
    try: print(json.dumps(list(words)), flush=True)
    except ValueError: print("null", flush=True)`;
const shlex = coprocess(["python3", "-X", "utf8", "-c", SHLEX]);

fuzz("a command rule splits as Python's shlex does", commandRules, async (rule) => {
  const parsed = parseCommandWords(rule);
  if (rule.includes("{{")) return false; // spaces in a placeholder are dropped
  const theirs = JSON.parse(await shlex(JSON.stringify([rule, rule.replace(/\S/g, "")])));
  if (parsed.ok)
    expect(parsed.value.map((word) => word.text ?? { one: "*", rest: "**" }[word])).toEqual(theirs);
  else expect(parsed.reason.includes("not closed")).toBe(theirs === null);
  return parsed.ok;
});

fuzz(
  "an argv, written as a rule, reads back the same",
  fc.array(soup(SHELL, 4), { minLength: 1 }),
  (argv) => {
    if (argv.join(" ").includes("{{")) return false;
    expect(parseCommandWords(shellLine(argv))).toEqual({ ok: true, value: literalWords(argv) });
    return true;
  },
);

fuzz("a scope value stays one literal argument", fc.tuple(soup(SHELL, 3), soup(SHELL, 3)), ([pr, arg]) => {
  const rule = bindCommandRule({ id: "", text: "", words: [{ text: "{{pr}}" }] }, { pr });
  expect(rule === undefined).toBe(pr.startsWith("-"));
  if (!rule) return false;
  expect([[pr], [arg], [pr, arg]].map((args) => wordsMatch(rule.words, args))).toEqual([
    true,
    arg === pr,
    false,
  ]);
  return true;
});

fuzzLength("a command rule", commandRules, parseCommandWords);

const URL_PIECES = [
  ..."/ / . .. %2e %2f %2F %5c %25 %00 %20 %3f %23 %c0%ae %ef%bc%8f %e2%80%a4 %C3%A9 ? # & = + ; : @ [ ] ::1".split(
    " ",
  ),
  ..."a A 0 1 0x 08 443 80 xn-- _ | ^ ` \\ * ** {{pr}}".split(" "),
];
const URLS = [
  "https://api.example/repos/a/b/pulls/1?page=2&q=a+b",
  "http://127.0.0.1:8080/@scope%2fname/",
  "https://[2001:db8::1]:443/caf%C3%A9",
];
const urls = mutants(URLS, URL_PIECES);

/** What the WHATWG parser makes of it. */
function standard(text: string) {
  const url = new URL(text);
  return {
    scheme: url.protocol.slice(0, -1),
    host: url.hostname.replace(/^\[|\]$/g, ""),
    port: Number(url.port || (url.protocol === "https:" ? 443 : 80)),
    segments: url.pathname.slice(1).split("/").map(decodeURIComponent),
    query: [...url.searchParams],
  };
}

fuzz(
  "a request target reads as the WHATWG URL does",
  urls,
  (text) => {
    const target = parseUrl(text);
    if (!target.ok) return false;
    expect(parseUrl(urlOf(target.value))).toEqual(target);
    // Whether a label is valid Punycode is the resolver's matter.
    if (target.value.host.includes("xn--") && !URL.canParse(text)) return false;
    expect(target.value).toMatchObject(standard(text));
    return true;
  },
  3000,
);

fuzzLength("a request target", urls, parseUrl);

const networkRules = mutants(
  [
    ...URLS.map((url) => `GET ${url}`),
    "GET, POST https://*.example.com/a/*/b/**",
    "* https://{{pr}}.example/{{ pr }}/x",
  ],
  [...URL_PIECES, " ", ",", "PUT"],
);

fuzz(
  "a network rule allows the URL that it spells, and no other host",
  networkRules,
  (text) => {
    const pattern = parseRequestPattern(text);
    const rule = pattern.ok && bindNetworkRule({ id: "", text, ...pattern.value }, { pr: "x" });
    // A placeholder that the scope does not declare is refused when the config loads.
    if (!rule || placeholdersIn(text).some((name) => name !== "pr")) return false;
    const written = text.slice(text.search(/https?:/i)).trim();
    const url = written
      .replace(/\{\{\s*pr\s*\}\}|\*+/g, "x")
      .replace(/[^\x21-\x7e]+/g, (chars) => encodeURI(Buffer.from(chars).toString()));
    const target = parseUrl(url);
    expect(target).toMatchObject({ ok: true });
    expect([originMatches(rule, target.value), pathMatches(rule.segments, target.value.segments)]).toEqual([
      true,
      true,
    ]);
    expect(originMatches(rule, { ...target.value, host: `${target.value.host}.other.test` })).toBe(
      rule.host === "*",
    );
    return true;
  },
  3000,
);

const byScope = parseRequestPattern("GET https://api.example/chats/{{pr}}/**");
const values = fc.oneof(fc.constant("1"), soup(URL_PIECES, 2));

fuzz(
  "a scope value keeps a request under its own path",
  fc.tuple(values, soup(URL_PIECES, 5)),
  ([pr, rest]) => {
    const rule = bindNetworkRule({ id: "", text: "", ...byScope.value }, { pr });
    const url = `https://api.example/chats/${encodeURIComponent(Buffer.from(pr).toString())}/${rest}`;
    const target = parseUrl(url);
    if (!rule || !target.ok || !pathMatches(rule.segments, target.value.segments)) return false;
    expect(standard(url).segments.slice(0, 2)).toEqual(["chats", pr]);
    // And for a server that decodes the path before it resolves the dots.
    const decoded = standard(url).segments.join("/").normalize("NFKC").split("/");
    expect(decoded.filter((part) => part === ".." || part === ".")).toEqual([]);
    return true;
  },
  3000,
);

fuzzLength("a network rule", networkRules, parseRequestPattern);
