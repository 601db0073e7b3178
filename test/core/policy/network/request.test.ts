import { expect, test } from "vitest";
import { judge } from "./judge.ts";

const POST = "POST https://a.test/x";
const FORM = "application/x-www-form-urlencoded";
const MULTIPART = "multipart/form-data; boundary=b";
const part = (header: string) => `--b\r\n${header}\r\n\r\nv\r\n--b--\r\n`;

test.each([
  ["customer=7", "allow"],
  ["page=2&customer=%37", "allow"],
  ["", "query_not_allowed"],
  ["customer=8", "query_not_allowed"],
  ["customer=07", "query_not_allowed"],
  ["customer=7&Customer=8", "query_not_allowed"],
  ["customer=7&customer[]=8", "query_not_allowed"],
  ["customer=7&__proto__=8", "query_not_allowed"],
  ["customer=8&customer=7", "request_ambiguous"],
  ["customer=7&page=1;customer=8", "unreadable"],
])("a pinned query: '%s' gives %s", (query, want) => {
  const rule = { request: "GET https://a.test/x", query: { customer: "{{c}}", page: "*" } };
  expect(judge(rule, `GET https://a.test/x?${query}`, { scope: { c: 7 } })).toBe(want);
});

test.each([
  [FORM, "note=1", "allow"],
  ["application/octet-stream", "PACK", "allow"],
  [FORM, "Customer[]=8", "request_ambiguous"],
  [FORM, '{"customer":8}', "request_ambiguous"],
  [FORM, '{"customer":8} and more', "request_ambiguous"],
  ["application/json", '{"customer":8}', "request_ambiguous"],
  ["text/plain", ' {"customer":8}', "request_ambiguous"],
  ["text/plain", `${" ".repeat(2000)}{"customer":8}`, "request_ambiguous"],
])("a body cannot overrule a pinned query: %s, case %#", (type, body, want) => {
  expect(judge({ request: POST, query: { customer: "7" } }, `${POST}?customer=7`, { type, body })).toBe(want);
});

test.each([
  ['"event":"COMMENT","pr":17,"draft":false', "allow"],
  [
    '"event":"NOTE","pr":"17","draft":false,"body":{"any":[0.30000000000000004,"16.99999999999999999"]}',
    "allow",
  ],
  ['"event":"APPROVED","pr":17,"draft":false', "body_not_allowed"],
  ['"event":["COMMENT"],"pr":17,"draft":false', "body_not_allowed"],
  ['"pr":17,"draft":false', "body_not_allowed"],
  ['"event":"COMMENT","pr":17,"draft":"false"', "body_not_allowed"],
  ['"event":"COMMENT","pr":17,"draft":false,"more":1', "body_not_allowed"],
  ['"event":"COMMENT","pr":17,"draft":false,"to":{"other":1}', "body_not_allowed"],
  ['"event":"COMMENT","pr":16.99999999999999999,"draft":false', "body_not_allowed"],
  ['"event":"COMMENT","Event":"APPROVED","pr":17,"draft":false', "body_not_allowed"],
  ['"\\u0065vent":"APPROVED","event":"COMMENT","pr":17,"draft":false', "request_ambiguous"],
  ['"event":"COMMENT","pr":17,"draft":false}{"event":"APPROVED"', "request_ambiguous"],
])("a pinned JSON body: {%s} gives %s", (members, want) => {
  const json = { event: ["COMMENT", "NOTE"], pr: "{{pr}}", draft: false, body: "*", to: { name: "*" } };
  expect(judge({ request: POST, json }, POST, { body: `{${members}}`, scope: { pr: 17 } })).toBe(want);
});

test("a number too large to read exactly does not pass for its pinned neighbour", () => {
  const rule = { request: POST, json: { id: "9007199254740992" } };
  expect(judge(rule, POST, { body: '{"id":9007199254740993}' })).toBe("body_not_allowed");
  expect(judge(rule, POST, { body: '{"id":"9007199254740992"}' })).toBe("allow");
});

test("a JSON rule leaves no way round through the query or another type", () => {
  const rule = { request: POST, json: { body: "*" } };
  expect(judge(rule, `${POST}?body=x`, { body: "{}" })).toBe("query_not_allowed");
  for (const type of [FORM, "text/plain", ""])
    expect(judge(rule, POST, { type, body: "{}" })).toBe("body_not_allowed");
});

test.each([
  "token",
  "access_token",
  "Access-Token",
  "access.token",
  "sudo",
  "SUDO",
  "sudo[]",
  "[sudo]",
  "ſudo",
  "private_token",
  "_method",
])("the key %s is refused wherever it stands", (key) => {
  const escaped = encodeURIComponent(key);
  expect([
    judge(POST, `${POST}?${escaped}=x`),
    judge(POST, POST, { type: FORM, body: `a=1&${escaped}=x` }),
    judge(POST, POST, { type: "", body: `a=1;${escaped}=x` }),
    judge(POST, POST, { type: MULTIPART, body: part(`Content-Disposition: form-data; name="${escaped}"`) }),
    judge(POST, POST, { body: JSON.stringify({ [key]: "x" }) }),
  ]).toEqual(Array(5).fill("credential_in_request"));
});

test("keys that only look like credentials pass, as does one that the rule lists", () => {
  expect(judge(POST, `${POST}?page_token=1&method=x`, { body: '{"body":"token","a":{"sudo":1}}' })).toBe(
    "allow",
  );
  expect(judge({ request: POST, query: { token: "*" } }, `${POST}?token=1`)).toBe("allow");
  expect(
    judge(POST, POST, {
      type: MULTIPART,
      body: part('Content-Disposition: form-data; name="f"; filename="a.txt"'),
    }),
  ).toBe("allow");
});

test.each([
  ["an unquoted part name", { type: MULTIPART, body: part("Content-Disposition: form-data; name=sudo") }],
  [
    "an encoded part name",
    { type: MULTIPART, body: part("Content-Disposition: form-data; name*=utf-8''sudo") },
  ],
  [
    "a name inside a part name",
    { type: MULTIPART, body: part('Content-Disposition: form-data; name="a; name=sudo"') },
  ],
  [
    "a folded part header",
    { type: MULTIPART, body: part('Content-Disposition: form-data; name="a"\r\n ; name="sudo"') },
  ],
  ["a part named by Content-ID", { type: MULTIPART, body: part("Content-ID: sudo") }],
  ["a type with two formats", { type: "text/plain; x=json", body: "{}" }],
  ["another character set", { type: "application/json; charset=utf-7", body: "{}" }],
  ["a compressed form", { type: FORM, body: "a", encoding: "gzip" }],
  ["a %u escape", { type: FORM, body: "%u0073udo=x" }],
  ["a form of endless keys", { type: FORM, body: "a&".repeat(100_001) }],
  ["keys that differ only in case", { body: '{"event":1,"EVENT":2}' }],
  ["a Sudo header", { headers: ["sudo"] }],
  ["a method override", { headers: ["x_http.method-override"] }],
  ["a path override", { headers: ["x-original-url"] }],
])("%s is refused as ambiguous", (_, extras) => {
  expect(judge(POST, POST, extras)).toBe("request_ambiguous");
});

test("a GET has no body", () => {
  expect(judge("GET https://a.test/", "GET https://a.test/", { body: "{}" })).toBe("request_ambiguous");
});

test.each([
  ["1/comments/*", "request_ambiguous"],
  ["1/**", "request_ambiguous"],
  ["1/comments/5", "allow"],
  ["**", "allow"],
])("Gitea ignores the issue in a comment's address, so under issues/%s an edit gives %s", (path, want) => {
  const issues = "PATCH https://a.test/api/v1/repos/o/r/issues";
  expect(judge(`${issues}/${path}`, `${issues}/1/comments/5`)).toBe(want);
});
