// Answers from the OpenAI Responses API.
import { isJsonObject, type Json, type JsonObject } from "../../../lib/json.ts";
import { CODE_TOOL, fenceCode } from "./code-mode.ts";
import { mapField, mapList, openAiUsage, type ReplyReader, type Tally, textOf } from "./reply.ts";
import { flatName } from "./responses-tools.ts";
import { SERVER_ITEMS } from "./responses.ts";
import { blockedNotice } from "./rules.ts";

const FINAL_EVENT = /^response\.(completed|incomplete|failed|done)$/;

/** The tool that an item asks the CLI to run. A kind of call that is not known counts as the CLI's. */
function calledTool(item: JsonObject): string | undefined {
  const type = textOf(item.type);
  if (type === "function_call" || type === "custom_tool_call")
    return flatName(textOf(item.name), item.namespace);
  if (!type.endsWith("_call") || SERVER_ITEMS.has(type)) return undefined;
  if (type === "tool_search_call" && item.execution === "server") return undefined;
  const hosted = isJsonObject(item.environment) && item.environment.type === "container_reference";
  return type === "shell_call" && hosted ? undefined : type.slice(0, -"_call".length);
}

export function readResponsesReply(tally: Tally): ReplyReader {
  const { tools } = tally.rules;
  /** Ids and indexes of the items whose deltas are held back. */
  const withheld = new Set<Json | undefined>();

  function filterItem(item: JsonObject): JsonObject {
    const name = calledTool(item);
    if (name === undefined) return item;
    if (!tally.admits(name)) {
      const id = `msg_${textOf(item.id ?? item.call_id).replace(/^[a-z]+_/, "")}`;
      const content = [{ type: "output_text", text: blockedNotice(name), annotations: [] }];
      return { id, type: "message", role: "assistant", status: "completed", content };
    }
    const isCode = name === CODE_TOOL && item.type === "custom_tool_call";
    return isCode && tools !== null ? { ...item, input: fenceCode(textOf(item.input), tools) } : item;
  }

  function filterResponse(response: JsonObject, final: boolean): JsonObject {
    const usage = openAiUsage(response.usage, "input_tokens", "output_tokens");
    if (usage) [tally.usage, tally.complete] = [usage, final];
    return mapList(response, "output", filterItem);
  }

  function filterItemEvent(event: JsonObject, item: JsonObject, type: string | undefined): JsonObject[] {
    const filtered = filterItem(item);
    if (filtered === item) {
      withheld.delete(item.id);
      withheld.delete(event.output_index);
      return [event];
    }
    for (const key of [item.id, event.output_index]) if (key !== undefined) withheld.add(key);
    const done = type === "response.output_item.done";
    if (filtered.type !== "message") return [{ ...event, item: done ? filtered : { ...item, input: "" } }];
    return done ? messageEvents(filtered, event) : [];
  }

  return {
    whole: (body) => filterResponse(body, true),
    failure: (message) => ({
      type: "response.failed",
      response: { status: "failed", output: [], error: { code: "server_error", message } },
    }),

    event(event, type) {
      const final = FINAL_EVENT.test(type ?? "");
      const filtered = mapField(event, "response", (response) => filterResponse(response, final));
      if (isJsonObject(event.item)) return filterItemEvent(filtered, event.item, type);
      return withheld.has(event.item_id ?? event.output_index) ? [] : [filtered];
    },
  };
}

/** A whole message as a stream. Codex reads only the last event; other clients read only the deltas. */
function messageEvents(item: JsonObject, replaced: JsonObject): JsonObject[] {
  const { output_index = 0, sequence_number = 0 } = replaced;
  const part = Array.isArray(item.content) && isJsonObject(item.content[0]) ? item.content[0] : {};
  const text = textOf(part.text);
  const at = { output_index, sequence_number };
  const inside = { ...at, item_id: item.id ?? null, content_index: 0 };
  return [
    { type: "response.output_item.added", ...at, item: { ...item, status: "in_progress", content: [] } },
    { type: "response.content_part.added", ...inside, part: { ...part, text: "" } },
    { type: "response.output_text.delta", ...inside, delta: text },
    { type: "response.output_text.done", ...inside, text },
    { type: "response.content_part.done", ...inside, part },
    { type: "response.output_item.done", ...at, item },
  ];
}
