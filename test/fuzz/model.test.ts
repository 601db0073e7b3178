import { createParser } from "eventsource-parser";
import fc from "fast-check";
import { expect } from "vitest";
import { ResponseFilter } from "../../src/plugins/tools/model/response-filter.ts";
import type { ModelApiName } from "../../src/plugins/tools/model/rules.ts";
import { formatEvent, SseReader } from "../../src/plugins/tools/model/sse.ts";
import { chunksOf, cuts, fuzz, fuzzLength, mutants, soup } from "./support.ts";

/** The data of each event, as a client's library reads it. */
function dataIn(stream: string) {
  const found: string[] = [];
  createParser({ onEvent: ({ data }) => found.push(data) }).feed(`${stream}\n\n`);
  return found;
}

const SSE = ["data:", "data: ", "event: ", ":", "\n", "\n", "\n\n", "\r", "\r\n", "a", "é", "id: 1"];

fuzz(
  "events are read as eventsource-parser reads them, however the stream is cut",
  fc.tuple(soup(SSE, 16), cuts),
  ([text, sizes]) => {
    const [bytes, reader] = [Buffer.from(text), new SseReader(1000)];
    const chunks = chunksOf(
      bytes,
      sizes.map((size) => (size % 4) + 1),
    );
    const events = [...chunks.flatMap((chunk) => reader.push(chunk)), ...reader.end()];
    const data = events.flatMap((event) => event.data ?? []);
    expect(data).toEqual(dataIn(String(bytes)));
    expect(dataIn(events.map(formatEvent).join(""))).toEqual(data);
    return data.length > 0;
  },
  500,
);

const item = (name: string) => ({ type: "function_call", id: `fc_${name.length}`, name, arguments: "" });
const call = (name: string, index: number) => ({ index, id: `c${name.length}`, function: { name } });
const EVENTS: Record<ModelApiName, (name: string, index: number) => object[]> = {
  anthropic: (name, index) => [
    { type: "content_block_start", index, content_block: { type: "tool_use", name } },
    { type: "content_block_delta", index, delta: { partial_json: "é" } },
    { type: "message_start", message: { content: [{ type: "tool_use", name }], usage: { input_tokens: 3 } } },
    { type: "message_delta", delta: { stop_reason: "tool_use" }, usage: { output_tokens: 5 } },
  ],
  chat: (name, index) => [
    { choices: [{ delta: { tool_calls: [call(name, index)] } }] },
    { choices: [{ delta: { tool_calls: [{ index, function: { name, arguments: "é" } }] } }] },
    { choices: [{ message: { function_call: { name } } }] },
    { choices: [{ finish_reason: "tool_calls" }], usage: { prompt_tokens: 3, completion_tokens: 5 } },
  ],
  responses: (name, output_index) => [
    { type: "response.output_item.added", output_index, item: item(name) },
    { type: "response.function_call_arguments.delta", output_index, delta: "é" },
    { type: "response.output_item.done", output_index, item: item(name) },
    { type: "response.completed", response: { output: [item(name)], usage: { output_tokens: 5 } } },
  ],
};

function streamsOf(api: ModelApiName) {
  const samples = [...EVENTS[api]("Read", 0), ...EVENTS[api]("Erase", 0), ...EVENTS[api]("Erase", 1)].map(
    (event) => `data: ${JSON.stringify(event)}\n\n`,
  );
  const event = fc.oneof({ weight: 3, arbitrary: fc.constantFrom(...samples) }, mutants(samples, SSE));
  return fc.array(event, { maxLength: 6 }).map((events) => events.join(""));
}
const answers = fc.oneof(
  ...(["anthropic", "chat", "responses"] as const).map((api) => fc.tuple(fc.constant(api), streamsOf(api))),
);

function filtered(api: ModelApiName, chunks: Buffer[], label = "text/event-stream") {
  const filter = new ResponseFilter(api, { models: null, tools: ["Read"], provider: [] }, label);
  const sent = String(Buffer.concat([...chunks.map((chunk) => filter.push(chunk)), filter.end()]));
  const { usage, complete, failure, blockedTools, answerBytes } = filter;
  return { sent, usage, complete, failure, blockedTools, answerBytes };
}

fuzz(
  "a model's answer is filtered and counted alike, however it is cut",
  fc.tuple(answers, cuts, fc.constantFrom("text/event-stream", "application/json")),
  ([[api, text], sizes, label]) => {
    const bytes = Buffer.from(text);
    expect(filtered(api, chunksOf(bytes, sizes), label)).toEqual(filtered(api, [bytes], label));
    return true;
  },
  200,
);

/** The tools that a client of the API would run for one event. */
const CALLED = {
  anthropic: (event) =>
    [event.content_block, event.message?.content].flat().filter((one) => one?.type === "tool_use"),
  chat: (event) =>
    [event.choices]
      .flat()
      .flatMap((one) => [one?.delta, one?.message])
      .flatMap((one) => [one?.function_call, ...[one?.tool_calls].flat().map((made) => made?.function)]),
  responses: (event) =>
    [event.item, event.response?.output].flat().filter((one) => one?.type === "function_call"),
};

fuzz(
  "no call to a tool that is not allowed reaches the client",
  answers,
  ([api, text]) => {
    const { sent, blockedTools } = filtered(api, [Buffer.from(text)]);
    const events = dataIn(sent).flatMap((data) => (data.trim() === "" ? [] : JSON.parse(data)));
    // An empty name is no tool's.
    const names = events.flatMap(CALLED[api]).flatMap((one) => one?.name || []);
    expect(names.filter((name) => name !== "Read")).toEqual([]);
    return blockedTools.length > 0;
  },
  200,
);

fuzzLength(
  "a model's answer",
  fc.oneof(streamsOf("chat"), soup(SSE)),
  (text) =>
    ["text/event-stream", ""].map((label) => filtered("chat", chunksOf(Buffer.from(text), [500]), label)),
  3,
);
