import { readFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { parseRequestPattern } from "../../../../src/core/policy/network/rule.ts";
import { parseUrl } from "../../../../src/core/policy/network/target.ts";
import { judge, verdictOn } from "./judge.ts";

test.each([
  ["https://a.test/", "a method and a URL"],
  ["GTE https://a.test/", "not a method"],
  ["CONNECT https://a.test/", "not a method"],
  ["GET a.test/x", "must start with"],
  ["GET https://me:pw@a.test/", "holds a login"],
  ["GET https://*a.test/", "not a host"],
  ["GET https://a.*.test/", "not a host"],
  ["GET https://{{host}}/", "not a host"],
  ["GET https://a.test:0/", "not a host"],
  ["GET http://0x7f.1/", "not a host"],
  ["GET https://a.test/v*", "inside a segment"],
  ["GET https://a.test/**/x", "must come last"],
  ["GET https://a.test/a/../b", "No request could match"],
  ["GET https://a.test/%2A", "read as a pattern"],
  ["GET https://a.test/?a=1&a=2", "repeats a query key"],
])("the rule %s is an error: %s", (rule, reason) => {
  expect(parseRequestPattern(rule)).toEqual({ ok: false, reason: expect.stringContaining(reason) });
});

test.each([
  ["get HTTPS://A.test", "GET https://a.TEST:443/", "allow"],
  ["GET, post https://a.test/x", "POST https://a.test/x", "allow"],
  ["* https://a.test/x", "DELETE https://a.test/x", "allow"],
  ["* https://a.test/x", "TRACE https://a.test/x", "request_not_allowed"],
  ["GET https://a.test/x", "HEAD https://a.test/x", "request_not_allowed"],
  ["GET https://a.test/**", "GET http://a.test:443/", "host_not_allowed"],
  ["GET https://a.test/**", "GET https://a.test:8443/", "host_not_allowed"],
  ["GET https://a.test/**", "GET https://a.test.evil.test/", "host_not_allowed"],
  ["GET https://a.test/**", "GET https://a.test@evil.test/", "unreadable"],
  ["GET https://*.a.test/**", "GET https://x.y.a.test/", "allow"],
  ["GET https://*.a.test/**", "GET https://a.test/", "host_not_allowed"],
  ["GET https://*.a.test/**", "GET https://xa.test/", "host_not_allowed"],
  ["GET http://[::1]:81/", "GET http://[0:0::1]:81/", "allow"],
  ["GET http://*/**", "GET http://2130706433/", "unreadable"],
  ["GET https://a.test/x/*", "GET https://a.test/x/1", "allow"],
  ["GET https://a.test/x/*", "GET https://a.test/x/", "request_not_allowed"],
  ["GET https://a.test/x/*", "GET https://a.test/x/1/2", "request_not_allowed"],
  ["GET https://a.test/x/*", "GET https://a.test/x/1%2F2", "request_not_allowed"],
  ["GET https://a.test/*/y", "GET https://a.test/admin%3F/y", "request_not_allowed"],
  ["GET https://a.test/x/**", "GET https://a.test/x", "allow"],
  ["GET https://a.test/x/**", "GET https://a.test/xy", "request_not_allowed"],
  ["GET https://a.test/x/**", "GET https://a.test/x/@acme%2fpad", "allow"],
  ["GET https://a.test/g%2Fp", "GET https://a.test/g%2fp", "allow"],
  ["GET https://a.test/é", "GET https://a.test/%C3%A9", "allow"],
])("under %s, %s gives %s", (rule, request, want) => {
  expect(judge(rule, request)).toBe(want);
});

test.each([
  "..",
  "%2e%2E",
  ".%2e",
  "%252e%252e",
  "..;",
  "..%2f",
  "@a%2f..",
  "..%5c",
  "..\\",
  "..%20",
  "%EF%BC%8E%EF%BC%8E",
  "%c0%ae",
  "",
  "a%00",
  "a#",
])("the segment '%s' cannot lead out of **", (segment) =>
  expect(judge("GET https://a.test/x/**", `GET https://a.test/x/${segment}/y`)).toBe("unreadable"),
);

test.each([
  ["/x/{{v}}", "17", "/x/17", "allow"],
  ["/x/{{v}}.diff", "17", "/x/17.diff", "allow"],
  ["/x/{{v}}", "*", "/x/*", "allow"],
  ["/x/{{v}}", "*", "/x/18", "request_not_allowed"],
  ["/x/{{v}}", "**", "/x/18/y", "request_not_allowed"],
  ["/x/{{v}}", "{{w}}", "/x/18", "request_not_allowed"],
  ["/x/{{v}}", "a?b", "/x/a?b", "request_not_allowed"],
  ["/x/{{v}}", "a/b", "/x/a/b", "host_not_allowed"],
  ["/x/{{v}}", "", "/x/", "host_not_allowed"],
  ["/x/{{absent}}", "17", "/x/undefined", "host_not_allowed"],
])("%s with the scope value '%s' stays literal: %s gives %s", (path, v, asked, want) => {
  expect(judge(`GET https://a.test${path}`, `GET https://a.test${asked}`, { scope: { v, w: "18" } })).toBe(
    want,
  );
});

test.each([
  ["eu", "eu", "allow"],
  ["*", "eu", "host_not_allowed"],
  ["x.y", "x.y", "host_not_allowed"],
])("in a host, the scope value %s is one label: %s gives %s", (v, label, want) =>
  expect(judge("GET https://{{v}}.a.test/", `GET https://${label}.a.test/`, { scope: { v } })).toBe(want),
);

test("of several rules, one with a secret is used first, then one with an exact host", () => {
  const rules = [
    "GET https://*/**",
    "GET https://a.test/**",
    { request: "GET https://a.test/x", secret: "S" },
  ];
  expect(verdictOn(rules, "GET https://a.test/x")).toMatchObject({ rule: { id: "2" } });
  expect(verdictOn(rules, "GET https://a.test/y")).toMatchObject({ rule: { id: "1" } });
});

test("of all the spellings tried on Gitea, only the plain ones of the pinned pull request pass", () => {
  const tried: { method: string; target: string }[] = JSON.parse(
    readFileSync("test/fixtures/gitea/path-spellings.json", "utf8"),
  );
  const repo = "/api/v1/repos/alice/demo";
  const rules = [
    `POST http://g.test${repo}/issues/{{pr}}/comments`,
    `GET http://g.test${repo}/pulls/{{pr}}.diff`,
  ];
  const passed = tried.filter(
    ({ method, target }) =>
      verdictOn(rules, `${method} ${target.startsWith("/") ? "http://g.test" : ""}${target}`, {
        scope: { pr: 1 },
      }).kind === "allow",
  );
  expect(passed.map(({ target }) => target.slice(repo.length))).toEqual([
    "/issues/1/comments",
    "/issues/1/comments?index=2",
    "/pulls/1.diff",
    "/pulls/1.diff?binary=true",
  ]);
});

test("WHATWG URL reads every accepted address as the broker does", () => {
  const made = (pieces: string) =>
    fc.array(fc.constantFrom(...pieces.split(" ")), { maxLength: 6 }).map((all) => all.join(""));
  const host = fc.oneof(fc.constant("a.test"), made("a B . 1 0x 127.0.0.1 [::1] : 80 443 @ \\ %41 _"));
  const rest = made("a a b / / . .. %2e %2f %5c %25 %20 %C3%A9 % \\ ; ? & = + # \" ' { | ^ \t");
  let accepted = 0;
  fc.assert(
    fc.property(host, rest, (authority, path) => {
      const target = parseUrl(`https://${authority}/${path}`);
      if (!target.ok) return;
      accepted++;
      const url = new URL(`https://${authority}/${path}`);
      expect(target.value).toMatchObject({
        host: url.hostname.replace(/[[\]]/g, ""),
        port: Number(url.port || 443),
        segments: url.pathname.slice(1).split("/").map(decodeURIComponent),
        query: [...url.searchParams],
      });
    }),
    { seed: 1, numRuns: 5000 },
  );
  expect(accepted).toBeGreaterThan(500);
});
