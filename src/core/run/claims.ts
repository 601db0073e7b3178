import type { AgentEvent } from "../../contracts/runtime.ts";
import { isJsonObject, writeJson } from "../../lib/json.ts";

/** One line for an agent's event. */
export function summarise(event: AgentEvent): string {
  switch (event.type) {
    case "start":
      return `started with ${event.model ?? "its default model"}${event.tools.length > 0 ? ` and ${event.tools.join(", ")}` : ""}`;
    case "text":
      return event.text;
    case "tool_call": {
      const command = isJsonObject(event.input) ? event.input.command : undefined;
      return `${event.tool}: ${typeof command === "string" ? command : writeJson(event.input)}`;
    }
    case "tool_result":
      return `${event.error ? "error" : "result"}: ${event.output}`;
    case "usage":
      return `${event.input_tokens} tokens in, ${event.output_tokens} out`;
    case "error":
      return `error: ${event.message}`;
  }
}
