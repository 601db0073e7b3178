import { createServer } from "node:http";
import { expect, test } from "vitest";
import { z } from "zod";
import { requestJson } from "../../../src/core/egress/host-json.ts";
import { Redactor } from "../../../src/core/secrets/redactor.ts";
import { createOmniApi } from "../../../src/plugins/chats/omni/command/api.ts";
import { http } from "../../support/http.ts";
import { project } from "../../support/project.ts";
import { listening, upstream } from "../../support/upstream.ts";

const chats = (url: string, client) =>
  createOmniApi({ url, key: "made-up-key" }, client).request({ path: ["chats"] }, z.unknown());

test("Omni's API is trusted by upstream.ca, and not without it", async () => {
  const omni = await upstream((_, response) => response.end("[]"), "localhost");
  const host = await project({ upstream: { ca: "ca.pem" } }, { files: { "ca.pem": omni.ca } }).host();
  await expect(chats(omni.url, http)).rejects.toMatchObject({ code: "UNREACHABLE" });
  expect(omni.requests).toEqual([]);
  expect(await chats(omni.url, host.http)).toEqual([]);
});

test("Omni's API is reached through upstream.proxy", async () => {
  const proxy = await upstream((_, response) => response.end("[]"));
  const host = await project({ upstream: { proxy: proxy.url } }, { resolve: async () => [] }).host();
  expect(await chats("http://omni.test:8882", host.http)).toEqual([]);
  expect(proxy.requests).toMatchObject([{ url: "http://omni.test:8882/api/v2/chats" }]);
});

test("a login in the URL is sent as Basic, and an answer that nobody wants is not waited for", async () => {
  const server = await upstream((_, response) => response.writeHead(202).write("never ends"));
  const to = new URL(`${server.url.replace("//", "//me:p%40ss@")}/in?x=1`);
  expect(await http({ method: "POST", to, body: "{}" })).toMatchObject({ status: 202 });
  expect(server.requests).toMatchObject([
    { url: "/in?x=1", headers: { authorization: `Basic ${btoa("me:p@ss")}` } },
  ]);
});

test("the time limit covers a handshake that stalls", async () => {
  const silent = await listening(
    createServer()
      .on("connection", (socket) => socket.pause())
      .on("clientError", () => undefined),
  );
  const to = new URL(`https://localhost:${silent.port}/`);
  await expect(http({ method: "GET", to, timeoutMs: 50 })).rejects.toMatchObject({ code: "timeout" });
});

test("a server's message is redacted before it is cut, so no start of a secret is left", async () => {
  const secret = "made-up-secret-value";
  const message = `${"x".repeat(189)} ${secret}`;
  const server = await upstream((_, response) => response.writeHead(401).end(JSON.stringify({ message })));
  const request = { method: "GET", to: new URL(server.url) };
  expect(await requestJson(http, request, (text) => new Redactor([secret]).text(text))).toMatchObject({
    reason: `answered 401 "${"x".repeat(189)} [redacted]"`,
  });
});
