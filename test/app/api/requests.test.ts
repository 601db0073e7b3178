import { connect } from "node:net";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { ask, served } from "./client.ts";

test("odd requests each get their own answer", async () => {
  const { url, token } = await served();
  const { headers } = await token();
  const wanted = {
    "HEAD /api/v1/events": [405, "GET"],
    "GET /api/v1/logout": [405, "POST"],
    "POST /metrics": [405, "GET, HEAD"],
    "HEAD /metrics": [200],
    "GET /api/": [404],
    "GET /api/v1/me/": [404],
    "GET /api/v1/%6de": [404],
    "GET /api/v1/turns/../me": [404],
    "GET /api/v1/turns/%2e%2e/me": [400],
    "GET /api/v1/turns/a\\b": [400],
    "GET /api/v1/turns/%zz": [400],
    "GET /api/v1/turns?limit=1&limit=2": [400],
    "GET /api/v1/me?limit=1": [400],
  };
  for (const [line, [status, allow]] of Object.entries(wanted)) {
    const [method, path] = line.split(" ");
    const answer = await ask(url, path, { method, headers });
    expect([answer.status, answer.headers.allow, answer.headers["cache-control"]], line).toEqual([
      status,
      allow,
      "no-store",
    ]);
  }
});

test("a health check needs no Host header", async () => {
  const { port } = new URL((await served()).url);
  const socket = connect(Number(port), "127.0.0.1");
  socket.write("GET /healthz HTTP/1.0\r\n\r\n");
  expect(await text(socket)).toMatch(/^HTTP\/1.1 200 /);
});

test("serving leaves the process its own Request and Response", async () => {
  await (await (await served()).token()).get("/me");
  // An earlier file may have served too, so there is no "before" to compare with. Hono's classes extend Node's.
  for (const own of [Request, Response]) expect(Object.getPrototypeOf(own)).toBe(Function.prototype);
});

test("the OpenAPI document says which objects may be null, and what a body holds", async () => {
  const { paths } = (await (await (await served()).token()).get("/openapi.json")).json;
  const schemaOf = ({ content }) => content["application/json"].schema;
  const { policy } = schemaOf(paths["/api/v1/turns/{id}"].get.responses[200]).properties;
  expect(policy.anyOf.map(({ type }) => type)).toEqual(["object", "null"]);
  expect(schemaOf(paths["/api/v1/grants/{id}/approve"].post.requestBody).required).toEqual(["digest"]);
});
