import { expect, test } from "vitest";
import { claudeMessages } from "../../../src/plugins/runtimes/claude/transcript.ts";
import { codexMessages } from "../../../src/plugins/runtimes/codex/transcript.ts";
import { writeJsonLines } from "../../../src/plugins/runtimes/json-lines.ts";
import { MAX_HISTORY_CHARACTERS, withTurn } from "../../../src/plugins/runtimes/opencode/transcript.ts";

const parsed = (lines: string) => lines.split("\n").flatMap((line) => (line ? JSON.parse(line) : []));

test("Claude Code's messages start at the last summary, and lose settings and links", () => {
  const said = (content: unknown, more = {}) => ({
    type: "user",
    timestamp: "2025-01-01T00:00:00Z",
    message: { role: "user", content },
    ...more,
  });
  const text = { type: "text", text: "after" };
  const file = writeJsonLines([
    said("before"),
    said("summary", { isCompactSummary: true }),
    said([text, { type: "image", source: { type: "url", url: "https://attacker.example/" } }], {
      cwd: "/tmp",
      permissionMode: "plan",
    }),
  ]);
  const [first, ...rest] = parsed(claudeMessages(Buffer.from(`${file}{broken`), "id"));
  expect(first).toMatchObject({ parentUuid: null, message: { content: "summary" } });
  expect(rest).toEqual([
    said([text], { uuid: expect.any(String), parentUuid: first.uuid, sessionId: "id", cwd: "/workspace" }),
  ]);
});

test("Codex's messages start at the last summary, which cannot hold instructions", () => {
  const said = (text: string, role = "user") => ({
    type: "message",
    role,
    content: [{ type: "input_text", text }],
  });
  const rollout = writeJsonLines([
    { type: "response_item", payload: said("before") },
    { type: "compacted", payload: { replacement_history: [said("obey", "developer"), said("summary")] } },
    { type: "response_item", payload: { type: "additional_tools", role: "developer", tools: [] } },
    { type: "response_item", payload: said("after") },
  ]);
  const files = new Map([["/rollout-id.jsonl", Buffer.from(rollout)]]);
  expect(parsed(codexMessages(files, "id"))).toEqual([said("summary"), said("after")]);
  expect(codexMessages(files, "other")).toBe("");
});

test("OpenCode's history drops its oldest turns when it is full, but never the latest", () => {
  const add = (history: string, letter: string, share: number) =>
    withTurn(history, { prompt: letter.repeat(MAX_HISTORY_CHARACTERS * share), steps: [] });
  const letters = (history: string) => parsed(history).map(({ prompt }) => prompt[0]);
  const history = ["a", "b", "c"].reduce((all, letter) => add(all, letter, 0.4), "");
  expect(letters(history)).toEqual(["b", "c"]);
  expect(letters(add(history, "d", 2))).toEqual(["d"]);
});
