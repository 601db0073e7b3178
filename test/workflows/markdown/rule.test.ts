// `markdown: inert` on a rule: what reaches the server, and what people are shown of it.
import { expect, test } from "vitest";
import { sha256 } from "../../../src/lib/ids.ts";
import { approve, nextRequest } from "../../support/exo.ts";
import { project } from "../../support/project.ts";
import { upstream } from "../../support/upstream.ts";

const WRITTEN = '{"id": 1234567890123456789, "body": "Hi @bob"}';
const SENT = '{"id": 1234567890123456789, "body": "Hi `@bob`"}';
const TOKEN = "made-up_-token~0123456789";

async function setUp({ rule = {}, hasBroadRule = false, secrets = {} } = {}) {
  const server = await upstream();
  const request = `POST ${server.url}/notes`;
  const inert = { request, json: { id: "*", body: "*" }, markdown: "inert", ...rule };
  const network = [...(hasBroadRule ? [`POST ${server.url}/**`] : []), inert];
  const post = (json = WRITTEN, path = "notes") =>
    `curl -sS -H 'Content-Type: application/json' -d '${json}' ${server.url}/${path}\n`;
  const job = { agent: "shell", prompt: post(), secrets, allow: { commands: ["curl **"], network } };
  const bulkhead = project({ triggers: { job } }, { env: { TOKEN } });
  return { server, bulkhead, request, post, seen: () => server.requests.map(({ body }) => String(body)) };
}

test("the server gets the inert text, and the record holds both forms", async () => {
  const { bulkhead, post, seen } = await setUp();
  const { entries } = await bulkhead.sh("job", post() + post('{"body": "Fine."}'));
  expect(seen()).toEqual([SENT, '{"body": "Fine."}']);
  const [changed, same] = entries
    .filter(({ data }) => data.action === "request")
    .map(({ data }) => data.body);
  expect(changed).toMatchObject({ text: SENT, written: WRITTEN, bytes: SENT.length, sha256: sha256(SENT) });
  expect(same).not.toHaveProperty("written");
});

test("a broader rule is no way round, and its other requests are unchanged", async () => {
  const { bulkhead, post, seen } = await setUp({ rule: { max: 1 }, hasBroadRule: true });
  await bulkhead.sh("job", post() + post() + post(WRITTEN, "other"));
  expect(seen()).toEqual([SENT, SENT, WRITTEN]);
});

test("text cannot go by a form or the query", async () => {
  const { bulkhead, server, post, seen } = await setUp();
  const { refusals } = await bulkhead.sh(
    "job",
    `curl -d body=@bob ${server.url}/notes\n${post("{}", "notes?body=@bob")}`,
  );
  expect([seen(), refusals.map(({ code }) => code)]).toEqual([[], ["body_not_allowed", "query_not_allowed"]]);
});

test("a grant is for the text that is sent", async () => {
  const { bulkhead, post, seen } = await setUp({ rule: { ask: true } });
  const running = bulkhead.sh("job", post());
  const request = await nextRequest(bulkhead);
  expect(request.details.body).toEqual({ text: SENT, bytes: SENT.length, sha256: sha256(SENT) });
  await approve(bulkhead, request);
  await running;
  expect(seen()).toEqual([SENT]);
});

test("escapes do not carry a secret onto the record", async () => {
  const secrets = { TOKEN: { env: "TOKEN", expose: true } };
  const { bulkhead, post, seen } = await setUp({ rule: { ask: true }, secrets });
  const running = bulkhead.sh("job", post(`{"body": "'$TOKEN'"}`));
  await approve(bulkhead, await nextRequest(bulkhead));
  await running;
  expect(seen()).toEqual([JSON.stringify({ body: "made-up\\_-token\\~0123456789" }).replace(":", ": ")]);
  expect(bulkhead.dataBytes()).not.toContain("~0123456789");
});

test("a dry run shows the text that would be sent", async () => {
  const { bulkhead, seen } = await setUp();
  const { stdout, stderr } = await bulkhead.cli(["run", "job", "--dry-run"]);
  expect(stderr).toContain("body: Hi `@bob`");
  expect([JSON.parse(stdout).body, seen()]).toEqual(["Hi `@bob`", []]);
});

test("a request past `max` is refused without being rewritten", async () => {
  const { bulkhead, post, seen } = await setUp({ rule: { max: 1 } });
  const { refusals } = await bulkhead.sh("job", post() + post());
  expect([seen(), refusals]).toMatchObject([[SENT], [{ code: "max_reached", body: { text: WRITTEN } }]]);
});

test("`explain` says that the text is made inert", async () => {
  const { bulkhead, request } = await setUp();
  const { stdout } = await bulkhead.cli(["explain", "job", "--request", request, "--body", WRITTEN]);
  expect(stdout).toContain("Its text is made inert");
});

test.each([
  [{}, "Only a JSON body can be rewritten"],
  [{ json: { msg: "*" } }, "`json` names no text field"],
  [{ json: { body: "*" }, query: { Body: "*" } }, "Text in the query is not rewritten"],
  [{ json: { body: "*" }, markdown: "safe" }, "inert"],
])("a rule with %j does not load", async (keys, cause) => {
  const network = [{ request: "POST https://forge.example/notes", markdown: "inert", ...keys }];
  await expect(project({ triggers: { job: { agent: "shell", allow: { network } } } }).load()).rejects.toThrow(
    cause,
  );
});
