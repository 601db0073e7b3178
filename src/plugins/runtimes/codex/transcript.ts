// Codex's rollout also holds its model, provider, folder, instructions and tool declarations.
import { z } from "zod";
import { HOME, WORKSPACE } from "../../../core/sandbox/layout.ts";
import { fitting, readJsonLines, writeJsonLines } from "../json-lines.ts";

export const SESSIONS = `${HOME}/.codex/sessions`;
const TIMESTAMP = "2025-01-01T00:00:00.000Z";

const part = z.union([
  z.object({ type: z.enum(["input_text", "output_text"]), text: z.string() }),
  z.object({ type: z.literal("input_image"), image_url: z.string().startsWith("data:") }),
]);
const call = { call_id: z.string(), name: z.string(), namespace: z.string().optional() };
const item = z.union([
  z.object({
    type: z.literal("message"),
    role: z.enum(["user", "assistant"]),
    // Codex describes its environment anew in each turn.
    content: fitting(part).refine(
      ([first]) =>
        first !== undefined && !("text" in first && first.text.startsWith("<environment_context>")),
    ),
    phase: z.enum(["commentary", "final_answer"]).optional().catch(undefined),
  }),
  z.object({
    type: z.literal("reasoning"),
    summary: fitting(z.object({ type: z.literal("summary_text"), text: z.string() })),
    encrypted_content: z.string(),
  }),
  z.object({ type: z.literal("function_call"), ...call, arguments: z.string() }),
  z.object({ type: z.literal("custom_tool_call"), ...call, input: z.string() }),
  z.object({
    type: z.enum(["function_call_output", "custom_tool_call_output"]),
    call_id: z.string(),
    output: z.union([z.string(), fitting(part)]),
  }),
]);
const line = z.union([
  z.object({ type: z.literal("response_item"), payload: item }),
  z.object({ type: z.literal("compacted"), payload: z.object({ replacement_history: fitting(item) }) }),
]);

/** The thread's messages, from the last summary on. */
export function codexMessages(files: ReadonlyMap<string, Buffer>, thread: string): string {
  const [, rollout] = [...files].find(([path]) => path.endsWith(`-${thread}.jsonl`)) ?? [];
  let items: z.output<typeof item>[] = [];
  for (const { type, payload } of readJsonLines(line, rollout)) {
    if (type === "compacted") items = payload.replacement_history;
    else items.push(payload);
  }
  return writeJsonLines(items);
}

/** A rollout with no settings, so Codex takes them all from its config. */
export function codexRollout(thread: string, messages?: string, prompt?: string): Record<string, string> {
  const items = readJsonLines(item, messages);
  if (prompt !== undefined)
    items.push({ type: "message", role: "user", content: [{ type: "input_text", text: prompt }] });
  const meta = {
    id: thread,
    timestamp: TIMESTAMP,
    cwd: WORKSPACE,
    originator: "codex_exec",
    cli_version: "0.0.0",
    source: "exec",
    history_mode: "paginated",
  };
  const lines = [
    { type: "session_meta", payload: meta },
    ...items.map((payload) => ({ type: "response_item", payload })),
  ].map((one, ordinal) => ({ timestamp: TIMESTAMP, ordinal, ...one }));
  return { [`${SESSIONS}/2025/01/01/rollout-2025-01-01T00-00-00-${thread}.jsonl`]: writeJsonLines(lines) };
}
