import { createServer } from "node:http";
import { createServer as createTlsServer } from "node:https";
import { connect } from "node:net";
import { expect, test } from "vitest";
import { Authority } from "../../../src/core/egress/authority.ts";
import { Dialer } from "../../../src/core/egress/dialer.ts";
import { project } from "../../support/project.ts";
import { listening, upstream } from "../../support/upstream.ts";
import { brokered } from "./turn.ts";

const LOGIN = "me:made-up-%pass@word";

/** A stand-in for a corporate proxy. It wants a login, refuses CONNECT to port 80, and leads only to `port`. */
async function startProxy(port: number, authority?: Authority) {
  const asked: string[] = [];
  const server = authority ? createTlsServer(authority.credentialsFor("127.0.0.1")) : createServer();
  server.on("request", ({ url, headers }, response) => {
    asked.push(`GET ${url}`);
    response
      .writeHead(headers["proxy-authorization"] === `Basic ${btoa(LOGIN)}` ? 200 : 407)
      .end(headers["proxy-authorization"]);
  });
  server.on("connect", ({ url, headers }, socket) => {
    asked.push(`CONNECT ${url}`);
    if (headers["proxy-authorization"] !== `Basic ${btoa(LOGIN)}`)
      return socket.end("HTTP/1.1 407 Who\r\n\r\n");
    if (url.endsWith(":80")) return socket.end("HTTP/1.1 403 No\r\n\r\n");
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    socket.pipe(connect(port, "127.0.0.1").on("error", () => socket.destroy())).pipe(socket);
  });
  const started = await listening(server);
  return {
    asked,
    as: (login: string) =>
      `${authority ? "https" : "http"}://${login.replace("@", "%40")}@127.0.0.1:${started.port}`,
  };
}

test("no name is looked up before a rule allows it, and a wildcard does not lead to a private address", async () => {
  const server = await upstream();
  const asked: string[] = [];
  const resolve = (host: string) => (asked.push(host), Promise.resolve(["127.0.0.1"]));
  const at = (host: string) => `http://${host}:${server.port}`;
  const { refusals } = await brokered([`GET ${at("*.a.test")}/open`, `GET ${at("db.a.test")}/exact`], {
    resolve,
  }).sh(
    `getent hosts leak.test; curl -s https://leak.test ${at("leak.a.test")}/closed ${at("db.a.test")}/{exact,open}`,
  );
  expect(asked).toEqual(["db.a.test", "db.a.test"]);
  expect(refusals.map(({ code }) => code)).toEqual([
    "host_not_allowed",
    "request_not_allowed",
    "address_not_allowed",
  ]);
  expect(server.requests.map(({ url }) => url)).toEqual(["/exact"]);
});

test("a name is looked up once for a connection, so it cannot change between check and dial", async () => {
  const server = await upstream();
  const answers = [["127.0.0.1"], ["127.0.0.9"]];
  const dialer = new Dialer({
    noProxy: [],
    ownPorts: () => [],
    resolve: () => Promise.resolve(answers.shift()!),
  });
  const socket = await dialer.dial({ scheme: "http", host: "a.test", port: server.port }, true);
  expect([socket.remoteAddress, answers.length]).toEqual(["127.0.0.1", 1]);
  socket.destroy();
});

test("a turn with many names to look up does not stand in another's way", async () => {
  const asked: string[] = [];
  const resolve = (host: string) => (asked.push(host), Promise.resolve([]));
  const dialer = new Dialer({ noProxy: [], ownPorts: () => [], resolve });
  const [busy, other] = [new AbortController().signal, new AbortController().signal];
  await Promise.allSettled(
    [..."abcz"].map((host) =>
      dialer.dial({ scheme: "http", host, port: 80 }, false, host === "z" ? other : busy),
    ),
  );
  expect(asked).toEqual([..."azbc"]);
});

test("one forbidden address among a name's answers stops the dial", async () => {
  // Everything goes to the stand-in, so that even a broken guard would dial nothing else.
  const proxy = await startProxy((await upstream()).port);
  const resolve = () => Promise.resolve(["10.0.0.1", "169.254.0.9"]);
  const dialer = new Dialer({ proxy: new URL(proxy.as(LOGIN)), noProxy: [], ownPorts: () => [], resolve });
  const origin = { scheme: "http" as const, host: "a.test", port: 81 };
  await expect(dialer.dial(origin, true)).rejects.toThrow("link-local");
  await expect(dialer.dialRelay(origin)).rejects.toThrow("link-local");
  expect(proxy.asked).toEqual([]);
});

test("a rule that names Bulkhead's own port opens nothing", async () => {
  const server = await upstream();
  const allow = { commands: ["curl **"], network: [`GET ${server.url}/**`] };
  const made = project({ console: `127.0.0.1:${server.port}`, triggers: { t: { agent: "shell", allow } } });
  expect((await made.sh("t", `curl -s ${server.url}`)).stdout).toContain("Bulkhead's own ports");
  expect(server.counts.connections).toBe(0);
});

test.each(["http", "https"])(
  "an %s proxy with a login carries HTTP and HTTPS, and gets a wildcard's checked address",
  async (scheme) => {
    const [server, direct] = [await upstream(undefined, "api.a.test"), await upstream()];
    const authority = new Authority();
    const proxy = await startProxy(server.port, scheme === "https" ? authority : undefined);
    const known: Record<string, string[]> = {
      "api.a.test": ["93.184.216.34"],
      "git.inside.test": ["127.0.0.1"],
    };
    const urls = [
      "https://api.a.test/exact",
      "https://api.a.test/any",
      `http://git.inside.test:${direct.port}/`,
      "http://unknown.test/x",
    ];
    const { stdout } = await brokered(
      ["GET https://*.a.test/any", ...urls.filter((url) => !url.endsWith("any")).map((url) => `GET ${url}`)],
      {
        ca: server.ca + authority.certificate,
        upstream: { proxy: { env: "PROXY" }, no_proxy: [".inside.test"] },
        env: { PROXY: proxy.as(LOGIN) },
        resolve: (host) =>
          known[host] ? Promise.resolve(known[host]) : Promise.reject(new Error("not found")),
      },
    ).sh(`curl -s ${urls.join(" ")}`);
    expect(stdout).toMatch(/^okokokBasic \*{28}$/);
    expect(proxy.asked).toEqual([
      "CONNECT api.a.test:443",
      "CONNECT 93.184.216.34:443",
      "GET http://unknown.test/x",
    ]);
    expect(JSON.stringify([server.requests, direct.requests])).not.toContain("proxy-authorization");
  },
);

test("a proxy that refuses the login is named as the cause", async () => {
  const proxy = await startProxy((await upstream()).port);
  const { sh } = brokered(["GET http://a.test/", "GET https://a.test/"], {
    upstream: { proxy: { env: "PROXY" } },
    env: { PROXY: proxy.as("me:wrong") },
  });
  expect(
    (await sh("curl -s http://a.test https://a.test")).stdout.match(/upstream proxy answered 407/g),
  ).toHaveLength(2);
});

test("NODE_EXTRA_CA_CERTS keeps working beside upstream.ca", async () => {
  const [one, two] = [await upstream(undefined, "127.0.0.1"), await upstream(undefined, "127.0.0.1")];
  const { made } = brokered([`GET ${one.url}/`, `GET ${two.url}/`], { ca: one.ca });
  const env = { NODE_EXTRA_CA_CERTS: made.write("extra.pem", two.ca) };
  expect(await made.cli(["run", "t", "--", "curl", "-s", one.url, two.url], { env })).toMatchObject({
    code: 0,
    stdout: "okok",
  });
});
