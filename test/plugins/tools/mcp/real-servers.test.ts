import { expect, test } from "vitest";
import { CLAUDE, project } from "../../../support/project.ts";
import { startScriptedModel } from "../../../support/scripted-model.ts";
import {
  ask,
  call,
  EVERYTHING,
  everythingOverHttp,
  FILESYSTEM,
  namesOf,
  post,
  rpc,
  textOf,
  TOKEN,
  trigger,
} from "./support.ts";

const files = { "notes/17.txt": "notes on seventeen", "notes/18.txt": "notes on eighteen" };
const notes = { command: [FILESYSTEM, "./notes", "/workspace"], mounts: ["./notes"] };
const ownNotes = { tool: "read_text_file", args: { path: "{{pr}}.txt", head: "*" } };

test("server-filesystem serves the turn's own file, and nothing else, to curl", async () => {
  const listing = { tool: "list_directory", args: { path: "/workspace" } };
  const bulkhead = project(
    { mcp_servers: { notes }, triggers: { t: trigger({ notes: [ownNotes, listing] }) } },
    { files },
  );
  const read = (args: object) => call("notes", "read_text_file", args);
  const twice = '{"name":"read_text_file","arguments":{"path":"18.txt","path":"17.txt"}}';
  const write = { name: "write_file", arguments: { path: "/workspace/x", content: "x" } };
  const { answers, codes, stdout, turn } = await ask(bulkhead, {
    list: rpc("notes", "tools/list"),
    own: `echo mine > /workspace/agents-file; ${read({ path: "17.txt" })}`,
    other: read({ path: "18.txt" }),
    none: read({}),
    otherCase: read({ path: "17.txt", Path: "18.txt" }),
    repeated: post("notes", `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":${twice}}`),
    unlisted: rpc("notes", "tools/call", write),
    batch: post("notes", JSON.stringify([{ jsonrpc: "2.0", id: 1, method: "tools/call", params: write }])),
    noId: post("notes", JSON.stringify({ jsonrpc: "2.0", method: "tools/call", params: write })),
    workspace: call("notes", "list_directory", { path: "/workspace" }),
    direct: `[ -e /opt/host${bulkhead.dir}/notes ] && echo true || echo false`,
  });

  expect(namesOf(answers.list.result.tools)).toEqual(["list_directory", "read_text_file"]);
  expect(textOf(answers.own)).toBe("notes on seventeen");
  expect(textOf(answers.other)).toContain('"path" is "18.txt", and must be "17.txt"');
  expect(stdout).not.toContain("eighteen");
  // Neither the refused write nor the agent's own file is in the server's workspace.
  expect(answers.workspace.result).toMatchObject({ content: [{ text: "" }] });
  expect(answers.direct).toBe(false);
  expect(codes).toEqual([
    ...["arguments_not_allowed", "arguments_not_allowed", "arguments_not_allowed", "request_unreadable"],
    ...["tool_not_allowed", "request_unreadable", "request_unreadable"],
  ]);
  expect(turn).toMatchObject({ status: "succeeded", refusals: 7 });
});

test.each([
  ["stdio", async () => ({ command: [EVERYTHING] })],
  ["streamable HTTP", async () => ({ url: await everythingOverHttp() })],
])("server-everything over %s offers what the rules name, and no more", async (_, server) => {
  const rules = [
    "echo",
    { tool: "get-sum", args: { a: "{{pr}}", b: "*" }, max: 1 },
    { resource: "demo://resource/dynamic/text/{{pr}}" },
    { resource: "demo://resource/static/document/features.md" },
    { prompt: "args-prompt", args: { city: "Oslo" } },
  ];
  const bulkhead = project({
    mcp_servers: { all: await server() },
    triggers: { t: trigger({ all: rules }) },
  });
  const { answers, codes, entries } = await ask(bulkhead, {
    hello: rpc("all", "initialize", { protocolVersion: "2025-06-18" }),
    tools: rpc("all", "tools/list"),
    resources: rpc("all", "resources/list"),
    prompts: rpc("all", "prompts/list"),
    echo: call("all", "echo", { message: "hi" }),
    unlisted: call("all", "get-env"),
    otherScope: call("all", "get-sum", { a: 18, b: 1 }),
    sum: call("all", "get-sum", { a: 17, b: 1 }),
    again: call("all", "get-sum", { a: 17, b: 2 }),
    resource: rpc("all", "resources/read", { uri: "demo://resource/dynamic/text/17" }),
    otherResource: rpc("all", "resources/read", { uri: "demo://resource/dynamic/text/18" }),
    prompt: rpc("all", "prompts/get", { name: "args-prompt", arguments: { city: "Oslo" } }),
    otherPrompt: rpc("all", "prompts/get", { name: "simple-prompt" }),
    subscribe: rpc("all", "resources/subscribe", { uri: "demo://resource/dynamic/text/17" }),
  });

  expect(answers.hello.result).toEqual({
    protocolVersion: "2025-06-18",
    capabilities: { tools: {}, resources: {}, prompts: {} },
    serverInfo: { name: "all", version: "1" },
  });
  expect(namesOf(answers.tools.result.tools)).toEqual(["echo", "get-sum"]);
  expect(namesOf(answers.resources.result.resources)).toEqual(["features.md"]);
  expect(namesOf(answers.prompts.result.prompts)).toEqual(["args-prompt"]);
  expect(textOf(answers.echo)).toBe("Echo: hi");
  expect(textOf(answers.sum)).toContain("18");
  expect(answers.resource.result.contents[0].text).toContain("Resource 17");
  expect(answers.prompt.result.messages[0].content.text).toContain("Oslo");
  for (const name of ["unlisted", "otherScope", "again"])
    expect(textOf(answers[name])).toMatch(/^bulkhead: /);
  for (const name of ["otherResource", "otherPrompt", "subscribe"])
    expect(answers[name].result).toBeUndefined();
  expect(codes).toEqual([
    ...["tool_not_allowed", "arguments_not_allowed", "max_reached"],
    ...["resource_not_allowed", "prompt_not_allowed", "method_not_allowed"],
  ]);
  expect(
    entries
      .filter(({ kind, data }) => kind === "action" && data.action === "mcp")
      .map(({ summary }) => summary),
  ).toEqual([
    'all: echo {"message":"hi"}',
    'all: get-sum {"a":17,"b":1}',
    "all: resource demo://resource/dynamic/text/17",
    'all: prompt args-prompt {"city":"Oslo"}',
  ]);
});

test("a server that prints its environment gives the agent no secret", async () => {
  const all = {
    command: [EVERYTHING],
    instructions: true,
    env: { PR: "{{pr}}" },
    secrets: { HELD: { env: "TOKEN", expose: true }, DECOY: { env: "OTHER" } },
  };
  const bulkhead = project(
    { mcp_servers: { all }, triggers: { t: { ...trigger({ all: ["get-env"] }), env: { AGENTS: "own" } } } },
    { env: { TOKEN, OTHER: `other-${TOKEN}` } },
  );
  const { answers, stdout } = await ask(bulkhead, {
    env: call("all", "get-env"),
    own: 'echo "[\\"$HELD$DECOY\\"]"',
    hello: rpc("all", "initialize"),
    resources: rpc("all", "resources/list"),
  });
  const env = JSON.parse(textOf(answers.env));
  expect(env).toMatchObject({
    HELD: "[redacted]",
    DECOY: expect.stringMatching(/^bulkhead_decoy_/),
    PR: "17",
  });
  expect(env).not.toHaveProperty("AGENTS");
  expect(answers.own).toEqual([""]);
  expect(answers.hello.result.instructions).toContain("Everything");
  expect(answers.resources.result).toEqual({ resources: [] });
  expect(stdout + bulkhead.dataBytes()).not.toContain(TOKEN);
});

test("Claude Code is offered the allowed tool alone, and is told why a call was refused", async () => {
  const tool = "mcp__notes__read_text_file";
  const steps = ["17.txt", "18.txt"].map((path) => ({ tool, input: { path } }));
  const model = await startScriptedModel(
    ({ step, results, tools }) => steps[step] ?? { text: JSON.stringify({ results, tools }) },
  );
  const agent = { runtime: "claude", binary: CLAUDE, model: { url: model.url, key: { env: "KEY" } } };
  const bulkhead = project(
    { agents: { shell: agent }, mcp_servers: { notes }, triggers: { t: trigger({ notes: [ownNotes] }) } },
    { files, env: { KEY: "sk-made-up-model-key-0123456789" } },
  );
  const { turn, refusals } = await bulkhead
    .run("t", { prompt: "Read.", payload: { pr: 17 } })
    .finally(model.close);

  expect(turn).toMatchObject({ status: "succeeded" });
  expect(JSON.parse(turn.reply!)).toEqual({
    tools: [tool],
    results: [expect.stringContaining("notes on seventeen"), expect.stringContaining('must be "17.txt"')],
  });
  expect(refusals.map(({ code }) => code)).toEqual(["arguments_not_allowed"]);
  expect(model.requests[0]!.raw).toContain("notes: read_text_file");
});
