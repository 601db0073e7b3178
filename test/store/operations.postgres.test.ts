// Types show that a query names real columns. This shows that both engines take it, and answer alike.
import { expect, onTestFinished, test } from "vitest";
import { BY_NAME } from "../../src/app/store/operations.ts";
import { openStore } from "../../src/store/store.ts";
import { postgres, project } from "../support/project.ts";
import { runSamples } from "./samples.ts";

/** Ids and times differ from run to run. Names, lengths and types do not. */
function shapeOf(value: unknown): unknown {
  if (value instanceof Uint8Array) return "bytes";
  if (Array.isArray(value) || value instanceof Map) return [...value].map(shapeOf);
  if (value === null || typeof value === "boolean") return value;
  if (typeof value !== "object") return typeof value;
  return Object.entries(value)
    .map(([key, inner]) => JSON.stringify([key.replace(/^t_\w+/, "a turn"), shapeOf(inner)]))
    .sort();
}

async function answersOn(database?: string) {
  const store = await openStore(project({}, { database: null }).data, database);
  onTestFinished(() => store.close());
  const answers: { name: string; shape: unknown }[] = [];
  await runSamples(async (name, args) => {
    const operation = BY_NAME.get(name);
    if (!operation) throw new Error(`No operation is named ${name}.`);
    const answer = await store.run(operation, args as never).catch((error) => {
      throw new Error(`${name} failed: ${error.message}`);
    });
    answers.push({ name, shape: shapeOf(answer) });
    return answer;
  });
  return answers;
}

test("every operation has a sample, and answers it alike on SQLite and on PostgreSQL", async () => {
  const onSqlite = await answersOn();
  const sampled = new Set(onSqlite.map(({ name }) => name));
  expect([...BY_NAME.keys()].filter((name) => !sampled.has(name))).toEqual([]);
  expect(await answersOn(postgres().urlOf(postgres().create()))).toEqual(onSqlite);
});
