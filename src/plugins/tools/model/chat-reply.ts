// Answers from the OpenAI Chat Completions API.
import { isJsonObject, type Json, type JsonObject } from "../../../lib/json.ts";
import { errorBody } from "./errors.ts";
import { mapField, mapList, openAiUsage, type ReplyReader, type Tally, textOf } from "./reply.ts";
import { blockedNotice } from "./rules.ts";

/** A call in a stream, which later deltas find by its index. */
interface OpenCall {
  id: Json | undefined;
  /** Its index for the CLI, which sees no gap where a call was taken out. Undefined once blocked. */
  index: number | undefined;
}

export function readChatReply(tally: Tally): ReplyReader {
  const calls = new Map<Json | undefined, OpenCall>();
  let passed = 0;
  let finished = false;

  /** Returns the call as the CLI may see it. */
  function filterCall(call: JsonObject, notices: string[], streamed: boolean): JsonObject | undefined {
    const names = [call.function, call.custom].filter(isJsonObject).map((part) => textOf(part.name));
    const open = streamed ? calls.get(call.index) : undefined;
    // Some servers give every call the index 0, and a new id.
    if (open && (!call.id || call.id === open.id || names.every((name) => name === ""))) {
      if (open.index === undefined) return undefined;
      // Clients append a later name to the first, or put it in its place.
      const nameless = mapField(mapField(call, "function", withoutName), "custom", withoutName);
      return renumber(nameless, open.index);
    }
    const blocked = (names.length > 0 ? names : [""]).find((name) => !tally.admits(name));
    const index = blocked === undefined ? passed++ : undefined;
    calls.set(call.index, { id: call.id, index });
    if (index !== undefined) return renumber(call, index);
    notices.push(blockedNotice(blocked ?? ""));
    return undefined;
  }

  function filterMessage(message: JsonObject, streamed: boolean): JsonObject {
    const { tool_calls: asked, function_call: retired, ...rest } = message;
    if (tally.rules.tools === null || (!Array.isArray(asked) && !retired)) return message;
    const notices: string[] = [];
    // No request that passes can declare a function in the retired form, so no call in it is allowed.
    if (isJsonObject(retired) && retired.name) {
      tally.blockedTools.add(textOf(retired.name));
      notices.push(blockedNotice(textOf(retired.name)));
    }
    const all = Array.isArray(asked) ? asked : [];
    const kept = all.filter(isJsonObject).flatMap((call) => filterCall(call, notices, streamed) ?? []);
    if (!retired && kept.length === all.length && kept.every((call, at) => call === all[at])) return message;
    return {
      ...rest,
      ...(notices.length > 0 && { content: `${textOf(rest.content)}\n${notices.join("\n")}\n` }),
      ...(kept.length > 0 && { tool_calls: kept }),
    };
  }

  function filterChoice(choice: JsonObject): JsonObject {
    const streamed = mapField(choice, "delta", (delta) => filterMessage(delta, true));
    const filtered = mapField(streamed, "message", (message) => filterMessage(message, false));
    const reason = choice.finish_reason;
    finished ||= Boolean(reason);
    const forCalls = reason === "tool_calls" || reason === "function_call";
    return forCalls && tally.blockedEveryCall ? { ...filtered, finish_reason: "stop" } : filtered;
  }

  function filterCompletion(completion: JsonObject, whole: boolean): JsonObject {
    const filtered = mapList(completion, "choices", filterChoice);
    const usage = openAiUsage(completion.usage, "prompt_tokens", "completion_tokens");
    // Some servers report a running total with every chunk.
    if (usage) [tally.usage, tally.complete] = [usage, whole || finished];
    return filtered;
  }

  return {
    whole: (body) => filterCompletion(body, true),
    event: (event) => [filterCompletion(event, false)],
    failure: (message) => errorBody("chat", 502, message),
  };
}

function withoutName(part: JsonObject): JsonObject {
  return part.name ? Object.fromEntries(Object.entries(part).filter(([key]) => key !== "name")) : part;
}

function renumber(call: JsonObject, index: number): JsonObject {
  return call.index === undefined || call.index === index ? call : { ...call, index };
}
