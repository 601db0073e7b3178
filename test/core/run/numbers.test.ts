import { expect, test } from "vitest";
import { post } from "../../plugins/tools/mcp/support.ts";
import { HOOK_SECRET, project, SHELL_AGENT } from "../../support/project.ts";
import { signDelivery } from "../../support/schemes.ts";
import { upstream } from "../../support/upstream.ts";

/** The three are one double. */
const [ID, NEIGHBOUR, ROUNDED] = ["1234567890123456789", "1234567890123456788", "1234567890123456800"];

const configWith = (trigger: string, rest = "") => `version: 1
listen: 127.0.0.1:0
console: 127.0.0.1:0
agents:
  shell: { runtime: command, command: [bash, -c, 'eval "$(</dev/stdin)"'] }
${rest}
triggers:
  t:
    agent: shell
${trigger.replace(/^/gm, "    ")}`;

const written = (config: string, files: Record<string, string> = {}) =>
  project(config, { database: null, files: { "event.json": `{"id":${ID}}`, ...files } });

test("`when` tells long numbers apart, and knows a number in each spelling", async () => {
  const bulkhead = written(
    configWith(`webhook: { scheme: github, secret: { env: HOOK_SECRET } }
when: { id: { not: [${ID}, 10.50, 0.1] } }
prompt: "true"`),
  );
  const { url } = await bulkhead.serve();
  const starts = async (id: string) => {
    const body = Buffer.from(`{"id":${id}}`);
    const headers = signDelivery({
      settings: { scheme: "github" },
      secret: HOOK_SECRET,
      id: `d${id.replaceAll('"', "q")}`,
      nowMs: 0,
      body,
    });
    const answer = await fetch(`${url}/hooks/t`, { method: "POST", body, headers });
    expect(answer.status).toBe(200);
    return (await answer.json()).turn !== null;
  };
  for (const id of [ID, `"${ID}"`, `${ID}.0`, "1.234567890123456789e18", "10.50", "10.5", "0.1"])
    expect(await starts(id), id).toBe(false);
  for (const id of [NEIGHBOUR, ROUNDED, "0.10000000000000000001", '"10.5"'])
    expect(await starts(id), id).toBe(true);
});

test("every digit reaches the scope, a lookup, the rules, the prompt and the event file", async () => {
  const server = await upstream((_, response) => response.end(`{"owner":${NEIGHBOUR}}`));
  const bulkhead = written(
    configWith(`scope:
  id: { from: id, type: integer }
  owner: { lookup: { request: "GET ${server.url}/who/{{id}}", pick: owner } }
prompt: |
  for body in '{{id}},"price":10.50' '{{owner}},"price":10.50' '${ROUNDED},"price":10.50' '{{id}}.0,"price":10.50'; do
    curl -sS -o /dev/null --json "{\\"own\\":${NEIGHBOUR},\\"id\\":$body}" ${server.url}/orders/{{owner}}
  done
  echo "$(</run/bulkhead/event.json)" '{{payload.id}}' '{{payload}}'
  exit
allow:
  commands: ["curl **"]
  network:
    - request: POST ${server.url}/orders/{{owner}}
      json: { own: ${NEIGHBOUR}, id: "{{id}}", price: 10.50 }`),
  );
  const { stdout, stderr } = await bulkhead.cli(["run", "t", "--payload", "event.json"]);
  expect(
    server.requests.map(({ url, body }) => `${url} ${body}`),
    stderr,
  ).toEqual([`/who/${ID} `, `/orders/${NEIGHBOUR} {"own":${NEIGHBOUR},"id":${ID},"price":10.50}`]);
  expect(stdout.match(/\S*\d{19}\S*/g)).toEqual([`{"id":${ID}}`, ID, `{"id":${ID}}`]);
  expect((await bulkhead.cli(["audit", "verify"])).code).toBe(0);
});

/** Answers a call with the text of its request. Nothing here parses a long number. */
function echo(line: string) {
  const { id, method, params } = JSON.parse(line);
  const serverInfo = { name: "echo", version: "1" };
  const result =
    method === "initialize"
      ? JSON.stringify({ protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo })
      : `{"content":[],"structuredContent":${line}}`;
  return id === undefined ? "" : `{"jsonrpc":"2.0","id":${id},"result":${result}}\n`;
}

test.each(["stdio", "application/json", "text/event-stream"])(
  "every digit of an MCP call is checked, sent and answered over %s",
  async (way) => {
    const server = await upstream(({ body }, response) => {
      response.setHeader("content-type", way);
      response.end(way === "text/event-stream" ? `data: ${echo(String(body))}\n` : echo(String(body)));
    });
    const call = (id: string) =>
      post(
        "s",
        `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"get","arguments":{"id":${id}}}}`,
      );
    const script = `require("readline").createInterface(process.stdin).on("line", (line) => process.stdout.write((${echo})(line)))`;
    const settings = way === "stdio" ? { command: ["node", "-e", script] } : { url: server.url };
    const bulkhead = written(
      configWith(
        `allow: { commands: ["curl **"], mcp: { s: [{ tool: get, args: { id: ${ID} } }] } }`,
        `mcp_servers: { s: ${JSON.stringify(settings)} }`,
      ),
    );
    const { stdout, entries } = await bulkhead.sh("t", [ID, NEIGHBOUR, ROUNDED].map(call).join("\n"));
    const [own, neighbour, rounded] = stdout.split("\n");
    expect(own).toContain(`"arguments":{"id":${ID}}`);
    expect(neighbour).toContain(`is ${NEIGHBOUR}, and must be`);
    expect(rounded).toContain(`is ${ROUNDED}, and must be`);
    expect(entries.find(({ kind, data }) => kind === "action" && data.tool)).toMatchObject({
      summary: `s: get {"id":${ID}}`,
      data: { args: { id: ID } },
    });
  },
);

test("the model broker passes on every digit of a tool call, both ways", async () => {
  const use = (name: string) => `{"type":"tool_use","id":"u1","name":"${name}","input":{"id":${ID}}}`;
  const server = await upstream((_, response) => {
    response.setHeader("content-type", "application/json");
    // The second call is not allowed, so the answer is written afresh.
    response.end(`{"type":"message","role":"assistant","content":[${use("get")},${use("mcp__s__drop")}]}`);
  });
  const bulkhead = project({
    agents: { a: { ...SHELL_AGENT, model: { url: server.url, name: "m" } } },
    triggers: { t: { agent: "a", allow: { commands: ["curl **"] } } },
  });
  const body = `{"model":"m","max_tokens":9,"messages":[{"role":"assistant","content":[${use("get")}]}]}`;
  const { stdout } = await bulkhead.sh("t", `curl -sS --json '${body}' "$OPENAI_BASE_URL/messages"`);
  expect(String(server.requests[0].body)).toContain(use("get"));
  expect(stdout).toContain(use("get"));
});
