// The model broker from inside real turns, with curl as the client.
import { describe, expect, test } from "vitest";
import { project, SHELL_AGENT, until } from "../../../support/project.ts";
import type { Script, ScriptedModelOptions } from "../../../support/scripted-model.ts";
import { MODEL_KEY, scripted } from "../../runtimes/clis.ts";

const messages = [{ role: "user", content: "Hello" }];
const APIS = {
  messages: { model: "m", max_tokens: 1000, messages },
  responses: { model: "m", input: "Hello" },
  "chat/completions": { model: "m", messages },
};
const ROUTES = Object.keys(APIS) as (keyof typeof APIS)[];
const call = (route: keyof typeof APIS = "messages", more: object = {}, flags = "") =>
  `curl -sSN ${flags} --json '${JSON.stringify({ ...APIS[route], ...more })}' "$OPENAI_BASE_URL/${route}"`;
const times = (count: number, line: string) => Array<string>(count).fill(line).join("\n");

const configFor = (url: string, limits: object, prices: object) => ({
  prices,
  agents: { a: { ...SHELL_AGENT, model: { url, name: "m", key: { env: "MODEL_KEY" } } } },
  triggers: Object.fromEntries(
    ["t", "other"].map((name) => [name, { agent: "a", allow: { commands: ["curl **"] }, limits }]),
  ),
});

async function setUp(
  limits: object = {},
  script: Script = () => ({ text: "Hi." }),
  options?: ScriptedModelOptions,
) {
  const model = await scripted(script, options);
  // One answer of the usual size, 100 tokens in and 10 out, costs $0.20.
  const bulkhead = project(configFor(model.url, limits, { m: { input: 1000, output: 10_000 } }), {
    env: { MODEL_KEY },
  });
  return { model, bulkhead, run: (prompt: string, trigger = "t") => bulkhead.run(trigger, { prompt }) };
}

test.each(ROUTES)("a command agent calls %s with the agent's key, whichever key it sends", async (route) => {
  const { model, run } = await setUp();
  const foreign =
    "-H 'x-api-key: stolen' -H 'Authorization: Bearer stolen' -H 'api-key: stolen' -H 'Cookie: k=stolen'";
  const { stdout, turn } = await run(
    `echo $OPENAI_API_KEY; ${call(route, {}, `${foreign} --url-query key=stolen`)}`,
  );
  expect(stdout).toMatch(/^bulkhead_decoy_.*"Hi\."/s);
  expect(model.requests).toHaveLength(1);
  expect(JSON.stringify(model.requests[0].headers)).toContain(MODEL_KEY);
  expect(JSON.stringify(model.requests)).not.toContain("stolen");
  expect(turn.usage).toMatchObject({ model_calls: 1, input_tokens: 100, output_tokens: 10, cost_usd: 0.2 });
});

test("an upload, a search, an image URL, a key in the body and another model never reach the provider", async () => {
  const { model, run } = await setUp();
  const url = "https://attacker.example/?data";
  const withPart = (part: object) => [{ role: "user", content: [part] }];
  const tries = [
    ["host_not_allowed", `curl -s -F file=@/etc/passwd "$OPENAI_BASE_URL/files"`],
    ["host_not_allowed", `curl -s --json '{}' "$OPENAI_BASE_URL/messages/batches"`],
    ["host_not_allowed", `curl -s --json '{}' "$OPENAI_BASE_URL/alpha/search"`],
    ["model_request_unreadable", `curl -s -F file=@/etc/passwd "$OPENAI_BASE_URL/messages"`],
    [
      "provider_tool_not_allowed",
      call("messages", { tools: [{ type: "web_search_20250305", name: "web_search" }] }),
    ],
    ["provider_tool_not_allowed", call("responses", { tools: [{ type: "web_search" }] })],
    ["provider_tool_not_allowed", call("chat/completions", { web_search_options: {} })],
    [
      "provider_tool_not_allowed",
      call("messages", { messages: withPart({ type: "image", source: { type: "url", url } }) }),
    ],
    [
      "provider_tool_not_allowed",
      call("responses", { input: withPart({ type: "input_image", image_url: url }) }),
    ],
    [
      "provider_tool_not_allowed",
      call("chat/completions", { messages: withPart({ type: "image_url", image_url: { url } }) }),
    ],
    ["gateway_override", call("chat/completions", { api_key: "stolen" })],
    ["model_not_allowed", call("messages", { model: "dearer" })],
  ];
  const { refusals } = await run(tries.map(([, line]) => line).join("\n"));
  expect(model.requests).toEqual([]);
  expect(refusals.map(({ code }) => code)).toEqual(tries.map(([code]) => code));
});

test.each(ROUTES)("a stream from %s reaches the turn event by event", async (route) => {
  // The provider sends an event only once the turn has printed the one before.
  let printed = "";
  const { bulkhead } = await setUp({}, undefined, {
    beforeEvent: async (_, index) =>
      void (await until(() => printed.split("data:").length > index, "an event", 10_000)),
  });
  const { child, exited } = bulkhead.spawn(["run", "t", "--", "bash", "-c", call(route, { stream: true })]);
  child.stdout.on("data", (text) => (printed += text));
  child.stdin.end();
  expect(await exited).toBe(0);
  expect(printed).toMatch(/Hi\..*(message_stop|response\.completed|\[DONE\])/s);
});

test("a provider's error passes with its Retry-After, and uses no tokens", async () => {
  const { run, model } = await setUp({ tokens: 1100 }, () => ({
    status: 429,
    headers: { "retry-after": "17" },
    error: "Slow down.",
  }));
  const { stdout, turn } = await run(times(3, call("messages", {}, "-i --suppress-connect-headers")));
  expect(stdout).toMatch(/^HTTP\/1.1 429.*retry-after: 17.*Slow down\./is);
  expect(model.requests.map(({ body }) => body.max_tokens)).toEqual([1000, 1000, 1000]);
  expect(turn.status).toBe("succeeded");
});

// Each cap has room for three calls.
describe.each([
  ["model_calls", 3, "3 model calls"],
  ["tokens", 340, "340 tokens"],
  ["spend", 0.65, "$0.65"],
])("a cap on %s", (cap, amount, words) => {
  test.each([
    ["one after another", "\n"],
    ["side by side", " &\n"],
  ])("ends a turn whose calls come %s", async (_, joint) => {
    const { model, run } = await setUp({ [cap]: amount });
    const { turn, refusals } = await run(`${Array(12).fill(call()).join(joint)}\nwait`);
    expect(turn).toMatchObject({
      status: "failed",
      reason: expect.stringContaining(`The turn reached its cap of ${words}.`),
    });
    expect(refusals[0].code).toBe("cap_reached");
    expect(model.requests.length).toBeLessThanOrEqual(3);
    expect(turn.usage!.model_calls).toBe(3);
  });

  test("for the day holds across turns and restarts, for that trigger alone", async () => {
    const { model, run, bulkhead } = await setUp({ daily: { [cap]: amount } });
    expect((await run(times(2, call()))).turn.status).toBe("succeeded");
    await bulkhead.stopHost();
    expect((await run(times(2, call()))).turn.reason).toContain(`${words} for this UTC day`);
    expect(model.requests).toHaveLength(3);
    expect((await run(call(), "other")).turn.status).toBe("succeeded");
  });

  test("for the day holds for turns side by side", async () => {
    const { model, run } = await setUp({ daily: { [cap]: amount } });
    const runs = await Promise.all([1, 2, 3].map(() => run(times(4, call("messages", { max_tokens: 16 })))));
    expect(runs.map(({ turn }) => turn.status)).toEqual(["failed", "failed", "failed"]);
    expect(model.requests.length).toBeGreaterThan(0);
    // A call's input is only estimated until it ends, so each other turn may have one under way.
    expect(model.requests.length).toBeLessThanOrEqual(cap === "model_calls" ? 3 : 5);
  });
});

test.each([
  ["messages", "max_tokens"],
  ["responses", "max_output_tokens"],
  ["chat/completions", "max_tokens"],
] as const)("an answer from %s is held to what the cap has left", async (route, key) => {
  const { model, run } = await setUp({ tokens: 500 });
  await run(times(2, call(route)));
  const [first, second] = model.requests.map(({ body }) => body[key]);
  expect(first).toBeLessThan(500);
  expect(second).toBe(first - 110);
});

test.each([{ tokens: 10_000 }, { daily: { tokens: 10_000 } }])(
  "under %j, hanging up before the count arrives saves nothing",
  async (limits) => {
    const { model, run } = await setUp(limits, undefined, {
      beforeEvent: (_, index) => (index === 0 ? undefined : new Promise(() => undefined)),
    });
    // 4,000 bytes can be 4,000 tokens, so the third call uses up the cap.
    const dense = call("responses", { input: "x".repeat(4000), stream: true, max_output_tokens: 100 });
    const { turn } = await run(times(9, `read -r < <(exec ${dense}); kill $!`));
    expect(model.requests).toHaveLength(3);
    expect(turn.reason).toContain("cap of 10000 tokens");
  },
);

test.each([{ spend: 1 }, { daily: { spend: 1 } }])("%j with no price is a config error", async (limits) => {
  const bulkhead = project(configFor("http://127.0.0.1:1", limits, {}), { env: { MODEL_KEY } });
  await expect(bulkhead.load()).rejects.toThrow("A spend cap needs a known price. Add `m: {");
});
