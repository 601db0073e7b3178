// The real Claude Code and the real NATS. The model is scripted, and Omni is a stand-in.
import { expect, onTestFinished, test } from "vitest";
import { CLAUDE, until } from "../../../../support/project.ts";
import { startScriptedModel } from "../../../../support/scripted-model.ts";
import { servingDesk } from "./chats.ts";

const WORD = /word-[a-z]+-\d/g;

test("two chats each hold their own conversation, which neither another sender nor a turn after a reset sees", async () => {
  const asked = new Set<string>();
  const model = await startScriptedModel(async ({ prompt, text, step }) => {
    const [word = ""] = prompt.match(WORD) ?? [];
    asked.add(word);
    await until(
      () => asked.has("word-ana-1") && asked.has("word-bo-1"),
      "both chats to run at once",
      100_000,
    );
    const remembered = [...new Set(text.match(WORD))].sort().join(" ");
    if (word.endsWith("2") && step === 0) return { shell: `omni history && omni say "${remembered}"` };
    return { text: remembered };
  });
  onTestFinished(() => model.close());
  const claude = { runtime: "claude", binary: CLAUDE, model: { url: model.url, key: { env: "MODEL_KEY" } } };
  const { omni, bulkhead } = await servingDesk({
    config: { agents: { claude } },
    trigger: { agent: "claude", allow: { tools: ["Bash"], commands: ["env"] } },
    env: { MODEL_KEY: "sk-made-up-model-key-0123456789" },
  });
  const heard = (chat: string, count: number) =>
    until(() => omni.said(chat).length >= count, `${chat}'s replies`, 200_000);

  for (const round of [1, 2, 3])
    for (const chat of ["ana", "bo"]) omni.send({ chat, text: `word-${chat}-${round}` });
  for (const chat of ["ana", "bo"]) {
    await heard(chat, 3);
    const words = [1, 2, 3].map((round) => `word-${chat}-${round}`);
    expect(omni.said(chat).map((text) => text.split(" "))).toEqual([
      words.slice(0, 1),
      words.slice(0, 2),
      words,
    ]);
  }
  expect(model.requests.filter(({ raw }) => raw.includes("word-ana") && raw.includes("word-bo"))).toEqual([]);
  expect(model.requests.at(-1)!.raw).toMatch(/<untrusted-\w+>\\nword-\w+-3\\n<\/untrusted-/);

  omni.send({ chat: "ana", sender: "guest", text: "word-guest-1" });
  omni.reset("bo");
  omni.send({ chat: "bo", text: "word-bo-4" });
  await Promise.all([heard("ana", 4), heard("bo", 4)]);
  expect([omni.said("ana")[3], omni.said("bo")[3]]).toEqual(["word-guest-1", "word-bo-4"]);
  const records = await Promise.all((await bulkhead.settled(8)).map(({ id }) => bulkhead.recordOf(id)));
  expect(records.flatMap(({ refusals }) => refusals)).toEqual([]);
}, 300_000);
