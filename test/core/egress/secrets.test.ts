import { setTimeout as sleep } from "node:timers/promises";
import { brotliCompressSync, deflateSync, gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { credentialHeader } from "../../../src/core/egress/headers.ts";
import { upstream } from "../../support/upstream.ts";
import { brokered, TOKEN } from "./turn.ts";

const BASIC = `Basic ${btoa(`x-access-token:${TOKEN}`)}`;

test("each `as` form sets the real secret, and nothing that the agent sent as a credential arrives", async () => {
  const server = await upstream((_, response) => response.setHeader("set-cookie", "login=1").end());
  const forms = ["bearer", "basic", "token", "header:X-Shop"];
  const rules = forms.map((as, index) => ({ request: `GET ${server.url}/${index}`, secret: "TOKEN", as }));
  const names =
    "Authorization Proxy-Authorization Cookie X-Shop X_Shop X-Api-Key X-AuthToken Private-Token X-Gitea-OTP X.Forwarded.User Range If-Range Accept-Charset";
  const sent = names
    .split(" ")
    .map((name) => `-H '${name}: mine'`)
    .join(" ");
  const { stdout } = await brokered([...rules, `GET ${server.url}/4`]).sh(
    `curl -si ${sent} -H 'Connection: authorization, x-shop' -H 'X-Note: kept' '${server.url}/[0-4]'`,
  );
  expect(server.requests.map(({ headers }) => headers.authorization ?? headers["x-shop"])).toEqual([
    `Bearer ${TOKEN}`,
    BASIC,
    `token ${TOKEN}`,
    TOKEN,
    undefined,
  ]);
  await brokered([...rules, `GET ${server.url}/4`]).sh(`curl -s ${sent} ${server.url}/4`);
  expect(server.requests).toHaveLength(6);
  expect(JSON.stringify(server.requests)).not.toContain("mine");
  expect(server.requests[0]!.headers["x-note"]).toBe("kept");
  expect(stdout).not.toContain("login=1");
});

test.each([
  "o/r.git/info/refs",
  "o/r/info/refs/",
  "o/r/git-receive-pack/",
  "o/r/HEAD",
  "o/r.git/objects/info/packs",
  `o/r/objects/ab/${"c".repeat(38)}`,
])("on the git route %s a token goes as Basic, the only form whose scopes Gitea checks", (path) => {
  const target = {
    scheme: "https" as const,
    host: "a.test",
    port: 443,
    raw: `/${path}`,
    segments: path.split("/"),
    query: [],
  };
  for (const as of [undefined, "token"])
    expect(credentialHeader({ name: "T", as }, TOKEN, target)).toEqual(["authorization", BASIC]);
});

test("an echoed secret is scrubbed: plain, compressed, split, as Basic and in headers", async () => {
  const packers: Record<string, (bytes: Buffer) => Buffer> = {
    gzip: gzipSync,
    br: brotliCompressSync,
    deflate: deflateSync,
    zstd: (bytes) => bytes,
  };
  const server = await upstream(async ({ url, headers }, response) => {
    const [how, echo] = [url.slice(1), Buffer.from(`<${headers.authorization}>\n`)];
    if (packers[how]) return response.setHeader("content-encoding", how).end(packers[how](echo));
    if (how === "headers")
      return response.writeHead(200, TOKEN, { location: `/?t=${TOKEN}`, [`x-${TOKEN}`]: "1" }).end();
    if (how !== "split") return response.end(echo);
    for (const byte of echo) await sleep(2, response.write(Buffer.from([byte])));
    response.end();
  });
  const { sh, made } = brokered([
    { request: `GET ${server.url}/basic`, secret: "TOKEN", as: "basic" },
    { request: `GET ${server.url}/*`, secret: "TOKEN" },
  ]);
  const { entries, stdout: seen } = await sh(
    `curl -s --compressed '${server.url}/{plain,gzip,br,deflate,split,basic,zstd}'; curl -si ${server.url}/headers`,
  );
  expect(seen.split("\n").slice(0, 7)).toEqual([
    ...Array(5).fill(`<Bearer ${"*".repeat(TOKEN.length)}>`),
    expect.stringMatching(/^<Basic [\w]{20}\*{33}.{0,3}>$/),
    expect.stringContaining("cannot be searched for secrets"),
  ]);
  expect(seen).toContain("location: /?t=[redacted]");
  expect(seen + made.dataBytes()).not.toContain(TOKEN);
  expect(entries.filter(({ data }) => data.scrubbed)).toHaveLength(6);
});

test("a redirect is a new request: it is judged again, and does not carry the secret", async () => {
  const other = await upstream();
  const server = await upstream(({ url }, response) =>
    response.writeHead(307, { location: other.url + url }).end(),
  );
  const { sh } = brokered([{ request: `GET ${server.url}/*`, secret: "TOKEN" }, `GET ${other.url}/open`]);
  const { stdout } = await sh(
    `curl -s --location-trusted -H "Authorization: Bearer $TOKEN" '${server.url}/{open,closed}'`,
  );
  expect(stdout).toMatch(/^ok.*request_not_allowed/);
  expect(other.requests.map(({ url, headers }) => [url, headers.authorization])).toEqual([
    ["/open", undefined],
  ]);
});
