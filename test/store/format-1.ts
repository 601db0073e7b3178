// A data folder that 3c6ffc6 wrote, opened by this version, on either engine.
import { cpSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { expect } from "vitest";
import { deliveryOps } from "../../src/engine/admission/sql.ts";
import { pauseOps } from "../../src/engine/queue/pauses-sql.ts";
import { turnOps } from "../../src/engine/turns/sql.ts";
import { transcriptOps } from "../../src/engine/turns/transcripts-sql.ts";
import { sha256 } from "../../src/lib/ids.ts";
import { installPath } from "../../src/lib/install.ts";
import { forgetOps } from "../../src/oversight/audit/forget-sql.ts";
import { indexAll } from "../../src/oversight/audit/service.ts";
import { audienceOf, THE_AGENT } from "../../src/core/audience/audience.ts";
import { partyKey } from "../../src/core/audience/party.ts";
import { dropOps } from "../../src/oversight/findings/drops-sql.ts";
import { findingOps } from "../../src/oversight/findings/sql.ts";
import { roomOps } from "../../src/plugins/tools/peers/rooms-sql.ts";
import { taskOps } from "../../src/plugins/tools/peers/tasks-sql.ts";
import { AUDIT_KEY, configOf, INSTANCE } from "../fixtures/format-1/config.ts";
import { agentFor, HOST_ENV, scripted } from "../plugins/runtimes/clis.ts";
import { chatIntake } from "../support/chat-intake.ts";
import { deliver, postgres, project } from "../support/project.ts";
import { freePort } from "../support/upstream.ts";

const fixture = (name: string) => installPath("test/fixtures/format-1", name);
const read = (name: string) => readFileSync(fixture(name), "utf8");
const oldWords = (text: string | null) => [...new Set(text?.match(/old-[a-z-]+/g))].sort();

function inPostgres(old: Database.Database) {
  const literal = (value) =>
    Buffer.isBuffer(value)
      ? `'\\x${value.toString("hex")}'`
      : value === null
        ? "NULL"
        : `'${String(value).replaceAll("'", "''")}'`;
  const tables = old.prepare("SELECT name FROM sqlite_schema WHERE type = 'table'").pluck().all();
  const rows = tables.flatMap((table) =>
    old
      .prepare(`SELECT * FROM ${table}`)
      .raw()
      .all()
      .map((row) => `INSERT INTO ${table} VALUES (${row.map(literal)});`),
  );
  const database = postgres().createEmpty();
  postgres().sql(database, `SET ROLE bulkhead;\n${read("postgres-tables.sql")}`);
  // The dump leaves out graphile-worker's own schemas. A table with a job in it stands for each.
  for (const schema of ["bulkhead_turn_jobs", "bulkhead_letter_jobs"])
    postgres().sql(
      database,
      `SET ROLE bulkhead; CREATE SCHEMA ${schema}; CREATE TABLE ${schema}._private_jobs AS SELECT 1 AS id`,
    );
  postgres().sql(
    database,
    `SET session_replication_role = replica; INSERT INTO format VALUES (1);\n${rows.join("\n")}
     SELECT format('SELECT setval(pg_get_serial_sequence(%L, %L), MAX(%2$I)) FROM %1$I', table_name, column_name)
     FROM information_schema.columns WHERE is_identity = 'YES' \\gexec`,
  );
  return database;
}

export async function opensWhole(engine: "sqlite" | "postgres") {
  const old = new Database(":memory:").exec(read("bulkhead.sql"));
  const model = await scripted(({ text }) => ({ text: `I know: ${oldWords(text).join(" ")}` }));
  // Messages are handed to the intake, so this needs no NATS.
  const nowhere = `127.0.0.1:${await freePort()}`;
  const omni = { instance: INSTANCE, nats: nowhere, api: `http://${nowhere}`, key: { env: "HOOK_SECRET" } };
  const made = project(
    configOf(agentFor("claude", model.url), omni, `http://${nowhere}`, { audience: "everyone" }),
    {
      database: engine === "postgres" ? inPostgres(old) : null,
      env: { ...HOST_ENV, AUDIT_KEY },
      files: { "board/.keep": "" },
    },
  );
  cpSync(fixture("memory"), join(made.dir, "memory"), { recursive: true });
  mkdirSync(made.data, { mode: 0o700 });
  if (engine === "sqlite") new Database(join(made.data, "bulkhead.db")).exec(read("bulkhead.sql")).close();
  const rowsOf = (sql: string) => old.prepare(sql).all();

  // The record, before any host has touched it.
  expect(await made.json("audit", "verify")).toMatchObject({ ok: true, problems: [] });
  const host = await made.host();
  const { store } = host;
  const search = async () => (await made.json("audit", "--search", "old-card-one")).map(({ id }) => id);
  const unindexed = await search();
  await indexAll(store);
  expect([unindexed.length > 0, await search()]).toEqual([true, unindexed]);
  const schemas = "SELECT nspname FROM pg_namespace WHERE nspname LIKE 'bulkhead%'";
  if (made.database) expect(postgres().sql(made.database, schemas)).toBe("bulkhead");
  expect(await store.run(turnOps.turns, { limit: 999 })).toMatchObject(
    rowsOf("SELECT id, trigger, agent, conversation, status, reply FROM turns ORDER BY seq DESC"),
  );
  expect(await store.run(findingOps.findings, { limit: 9 })).toMatchObject([
    { kind: "shared_file", parties: ["lead", "helper"] },
  ]);
  expect((await store.run(roomOps.allPosts, { limit: 99 })).map(({ text }) => text).sort()).toEqual([
    ...["old-home", "old-post-one", "old-post-two", "old-team"],
  ]);
  expect((await store.run(taskOps.tasks, { limit: 99 })).map(({ title }) => title).sort()).toEqual([
    ...["old-card-one", "old-card-two", "old-queued-card"],
  ]);

  // Each event that it took is still a repeat, of the same turn.
  const keys = rowsOf("SELECT * FROM seen_keys") as { trigger: string; key: string; turn: string }[];
  const event = {
    agent: "clerk",
    conversation: null,
    audience: THE_AGENT,
    scope: {},
    payload: "{}",
    prompt: null,
  };
  const repeats = keys.map(({ trigger, key }) =>
    store.run(deliveryOps.admit, {
      turn: { ...event, trigger, origin: { source: "webhook" } },
      deliveryId: null,
      keys: ["id:new", key],
      maxOpen: 99,
    }),
  );
  expect(keys).not.toEqual([]);
  expect(await Promise.all(repeats)).toEqual(keys.map(({ turn }) => ({ status: "duplicate", turn })));

  // A conversation's earlier post is its own, and no dead drop.
  const resources = old.prepare("SELECT resource FROM remote_writes").pluck().all();
  const rule = host.config.triggers.get("comment")!.audience;
  const writesSeenBy = (chat: string) => {
    const audience = audienceOf(rule, { chat });
    return store.run(dropOps.remoteWrites, { resources, party: partyKey({ agent: "clerk", audience }) });
  };
  expect(await writesSeenBy("one")).toEqual([]);
  expect(await writesSeenBy("two")).not.toEqual([]);

  // What was queued waits for its pause, and then runs in its own audience.
  const { hooks } = await host.serve();
  const queued = await store.run(turnOps.turns, { limit: 9, status: "queued" });
  expect(queued).toHaveLength(3);
  for (const party of ["helper", "clerk", `keeper@${INSTANCE}/paused`])
    expect(await store.run(pauseOps.resume, { party, by: "ada" })).toMatchObject({ queued: 1 });
  expect((await made.settled()).slice(-4)).toMatchObject([
    { trigger: "help", status: "succeeded", audience: { name: "lead/main" } },
    { trigger: "notes", reply: "queued-webhook-ran", audience: { name: "notes/three" } },
    { trigger: "chat", reply: "queued-chat-ran", audience: { name: `${INSTANCE}/paused` } },
    { trigger: "lead", reply: "queued-peer-saw-its-room", audience: { name: "lead/main" } },
  ]);

  const hook = async (name: string, chat: string, user: string, text = "Hello") => {
    const { body } = await deliver(
      `${hooks}/hooks/${name}`,
      { chat, user, text, again: true },
      { id: `${name}${chat}${user}` },
    );
    const turn = (await made.settled()).find(({ id }) => id === body.turn)!;
    expect(turn.status).toBe("succeeded");
    return oldWords(turn.reply);
  };
  const say = async (name: string, chatId: string, sender: string, content: string) => {
    const executionContext = { identity: { platformUserId: sender } };
    const message = { content, instanceId: INSTANCE, chatId, messageId: "new", executionContext };
    const intake = chatIntake(host, name);
    await intake.receive(`omni.message.${INSTANCE}.${chatId}`, Buffer.from(JSON.stringify(message)));
    const turn = (await made.settled()).at(-1)!;
    expect(turn).toMatchObject({ status: "succeeded", scope: { chat: chatId, sender } });
    return oldWords(turn.reply);
  };
  const run = async (name: string, prompt: string) => oldWords((await made.run(name, { prompt })).stdout);
  const notes = "cat /shares/memory/notes; echo .";
  const log = "bulkhead room read log";

  expect({
    "a transcript whose audience is the same": await hook("ticket", "one", "ben"),
    "a transcript that one user had alone": await hook("orders", "solo", "ana"),
    "the same, for another user": await hook("orders", "solo", "ben"),
    "a transcript that mixed two users": await hook("orders", "mixed", "ben"),
    "the same, under `audience: everyone`": await hook("lounge", "all", "cy"),
    "a chat's transcript": await say("desk", "desk", "ana", "Hello"),
    "a chat's folder and room": await say("chat", "home", "ana", `${notes}; ${log}`),
    "the folder of a chat whose turns are gone": await say("chat", "erased", "ana", notes),
    "a folder that one sender had alone": await say("bank", "direct", "ana", notes),
    "a folder that mixed two senders": await say("bank", "group", "ben", notes),
    "a mixed folder and room, and its own card": await hook(
      "notes",
      "one",
      "ana",
      `${notes}; ${log}; bulkhead task list`,
    ),
    "the same, for the agent": await run("sweep", `${notes}; ${log}`),
    "the same folder, under `audience: everyone`": await run("archive", notes),
    "a folder that was the agent's alone": await run("diary", notes),
    "a team's room and card": await run("lead", "bulkhead room read team; bulkhead task list"),
  }).toEqual({
    "a transcript whose audience is the same": ["old-ticket"],
    "a transcript that one user had alone": ["old-solo"],
    "the same, for another user": [],
    "a transcript that mixed two users": [],
    "the same, under `audience: everyone`": ["old-lounge-ana", "old-lounge-ben"],
    "a chat's transcript": ["old-desk"],
    "a chat's folder and room": ["old-home"],
    "the folder of a chat whose turns are gone": ["old-erased"],
    "a folder that one sender had alone": ["old-direct"],
    "a folder that mixed two senders": [],
    "a mixed folder and room, and its own card": ["old-card-one"],
    "the same, for the agent": [],
    "the same folder, under `audience: everyone`": ["old-notes-one", "old-notes-two"],
    "a folder that was the agent's alone": ["old-diary"],
    "a team's room and card": ["old-queued-card", "old-team"],
  });

  // The mixed transcript is still whole, and can still be forgotten.
  const mixed = { trigger: "orders", conversation: "mixed" };
  const kept = await store.run(transcriptOps.transcript, { ...mixed, agent: "talker", runtime: "claude" });
  expect(oldWords(Buffer.from(kept!.files[0]!.bytes).toString())).toEqual(["old-mixed-ana", "old-mixed-ben"]);
  expect(await store.run(forgetOps.forget, { ...mixed, by: "ada" })).toMatchObject({ transcripts: 2 });

  // A chat's old folder ends with the chat.
  const chats = await store.run(turnOps.turns, { limit: 99, trigger: "bank" });
  const direct = chats.findLast(({ scope }) => scope.chat === "direct")!;
  expect((await made.json("forget", direct.id, "--yes")).folders).toMatchObject([
    expect.stringContaining(`teller@${sha256(`teller@${INSTANCE}/direct`).slice(0, 32)}`),
  ]);
  expect(await made.json("audit", "verify")).toMatchObject({ ok: true, problems: [] });
}
