import { expect, test } from "vitest";
import { csvCell } from "../../../src/app/api/audit-text.ts";
import { MAX_STREAMS_PER_PERSON } from "../../../src/app/api/dispatch.ts";
import { mapOf } from "../../../src/authoring/map/map.ts";
import { recordOps } from "../../../src/engine/record/sql.ts";
import { turnOps } from "../../../src/engine/turns/sql.ts";
import { isPrivateChannel } from "../../../src/lib/loopback.ts";
import { MAX_SCANNED_TURNS, turnPage } from "../../../src/oversight/inbox/timeline-sql.ts";
import { credentialOps } from "../../../src/oversight/people/sql.ts";
import { Session } from "../../../src/store/kysely.ts";
import { migrationSql } from "../../../src/store/migrations.ts";
import { deliver, until } from "../../support/project.ts";
import { ask, JOB, served } from "./client.ts";

async function allPages(get, path) {
  const items = [];
  for (let cursor = ""; ;) {
    const { json } = await get(path + cursor);
    items.push(...json.items);
    if (json.next === null) return items;
    cursor = `&cursor=${json.next}`;
  }
}

test("pages of turns hold each match once, under every filter", async () => {
  const { host, token, queued } = await served();
  const ids = await Promise.all(
    Array.from({ length: 600 }, (_, at) =>
      queued({
        agent: at === 3 ? "rare" : "shell",
        trigger: `t${at % 2}`,
        scope: { pr: at % 100, repo: "a=b", ...(at === 5 && { tag: "#7" }) },
      }),
    ),
  );
  await host.store.run(turnOps.cancel, { id: ids[7], by: "test" });
  const { get } = await token();
  const found = async (query) => (await allPages(get, `/turns?${query}`)).map(({ id }) => ids.indexOf(id));
  expect(await found("limit=200")).toEqual(ids.map((_, at) => 599 - at));
  expect(await found("limit=2&scope=pr=7")).toEqual([507, 407, 307, 207, 107, 7]);
  for (const typed of ["pr=7 ", "PR=7", " pr = 7", "pr=#7"])
    expect(await found(`scope=${encodeURIComponent(typed)}`), typed).toEqual([507, 407, 307, 207, 107, 7]);
  expect(await found("scope=tag=%237")).toEqual([5]);
  expect(await found("scope=repo=a=b&status=cancelled")).toEqual([7]);
  expect(await found("agent=rare&trigger=t1")).toEqual([3]);
  expect(await found("agent=rare&trigger=t0")).toEqual([]);
  expect(await host.store.run(turnOps.turns, { limit: 5, scope: "repo=a=b", agent: "rare" })).toMatchObject([
    { id: ids[3] },
  ]);
  for (const query of [
    "limit=0",
    "limit=201",
    "cursor=x",
    "status=done",
    "agnet=rare",
    "agent=a&agent=b",
    "scope=7",
  ])
    expect((await get(`/turns?${query}`)).status, query).toBe(400);
  expect((await get("/turns/t_none")).status).toBe(404);
  expect((await get("/turns/%zz")).status).toBe(400);
});

test("a page of turns reads a bounded number of rows along one index, whatever the filters", async () => {
  const { default: Database } = await import("better-sqlite3");
  const database = new Database(":memory:").exec(migrationSql("sqlite", 0));
  const filters = Object.entries({
    agent: "a",
    trigger: "t",
    status: "failed",
    scope: "pr=1",
    had: "refusals",
  });
  for (let mask = 0; mask < 32; mask++) {
    let rows = 0;
    const query = async (sql, values) => {
      const plan = database
        .prepare(`EXPLAIN QUERY PLAN ${sql}`)
        .all(...values)
        .map(({ detail }) => detail)
        .join("\n");
      expect(plan).not.toMatch(/SCAN|TEMP B-TREE/);
      for (const [, column] of sql.matchAll(/"(\w+)" = \?/g)) expect(plan).toContain(`${column}=?`);
      if (sql.includes('"refusals" >')) expect(plan).toContain("turns_with_refusals");
      // An endless table, in which no row fits a filter.
      const found = Array.from({ length: values.at(-1) }, () => ({
        seq: 1e9 - rows++,
        scope: "{}",
        origin: "{}",
        audience: "{}",
        created_at: 0,
        started_at: null,
        ended_at: null,
      }));
      return { rows: found, changes: 0 };
    };
    await turnPage(new Session("sqlite", query), {
      limit: 50,
      ...Object.fromEntries(filters.filter((_, at) => mask & (1 << at))),
    });
    expect(rows).toBeLessThanOrEqual((MAX_SCANNED_TURNS + 51) * (mask < 16 ? 1 : 2));
  }
});

test("a turn shows its event, policy and refusals, and counts in charts, metrics and the audit", async () => {
  const job = {
    ...JOB,
    prompt: "id -u {{pr}}; ls $'\\e[2J'; echo done",
    allow: { commands: ["ls **", "echo {{pr}}"] },
  };
  const { bulkhead, url, hooks, token } = await served({ triggers: { job } });
  const { turn: id } = (await deliver(`${hooks}/hooks/job`, { pr: 17 })).body;
  await deliver(`${hooks}/hooks/job`, { pr: "x" });
  await bulkhead.settled();
  const { get, headers } = await token();

  expect((await get(`/turns/${id}`)).json).toMatchObject({
    scope: { pr: 17 },
    event: { payload: '{"pr":17}', cut: false },
    may: [{ items: ["`ls **`", "`echo 17`"] }],
  });
  const record = await allPages(get, `/turns/${id}/record?limit=2`);
  expect(record.map(({ seq }) => seq)).toEqual((await bulkhead.recordOf(id)).entries.map(({ seq }) => seq));
  expect(record.flatMap(({ suggestion }) => suggestion?.yaml ?? [])).toEqual(["- id -u {{pr}}"]);
  expect((await get("/triggers/job/daily?days=2")).json.items.filter(({ turns }) => turns)).toMatchObject([
    { turns: 1, refusals: 1, failed: 0 },
  ]);
  expect(await allPages(get, "/deliveries?trigger=job&limit=1")).toMatchObject([
    { code: "scope_invalid" },
    { turn: id },
  ]);

  const { text } = await ask(url, "/metrics", { headers });
  expect(text).toContain('\nbulkhead_refusals_total{trigger="job",status="succeeded"} 1\n');
  expect(text).toContain('\nbulkhead_deliveries_total{trigger="job",status="refused"} 1\n');

  expect(
    (await allPages(get, "/audit?limit=1&search=WAS+not+allowed+refused")).map(({ sentence }) => sentence),
  ).toEqual(["shell was not allowed to run id -u 17 (program_not_allowed)"]);
  const [lines, csv] = [(await get("/audit/export")).text, (await get("/audit/export?format=csv")).text];
  const { entries } = (await get("/audit/verify")).json;
  expect(
    lines
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line)),
  ).toHaveLength(entries);
  expect(csv.trim().split("\r\n")).toHaveLength(entries + 1);
  expect(csv).toContain("The rule `ls **` of job allowed shell to run ls '\\x1b[2J'");
});

test.each([
  ["=1+1", `"'=1+1"`],
  [" @SUM(A1)", `"' @SUM(A1)"`],
  ["-2", `"'-2"`],
  ["a;=1+1", `"a;'=1+1"`],
  ['a",=1\n\t+1', `"a"",=1\\n\\t+1"`],
  ["plain", '"plain"'],
])("the CSV cell for %j stays text", (value, cell) => expect(csvCell(value)).toBe(cell));

test("the stream shows another process's turn, resumes from an id, and ends when its token is revoked", async () => {
  const { bulkhead, host, url, token } = await served();
  const { id, headers } = await token();
  const follow = async (more = {}) => {
    const { body } = await fetch(`${url}/api/v1/events`, { headers: { ...headers, ...more } });
    const seen = { text: "", over: false };
    const write = (chunk) => void (seen.text += chunk);
    void body
      .pipeThrough(new TextDecoderStream())
      .pipeTo(new WritableStream({ write }))
      .then(() => (seen.over = true));
    return seen;
  };
  const live = await follow();
  await bulkhead.cli(["run", "job", "--prompt", "echo hello"]);
  await until(() => /"type":"turn".*"status":"succeeded".*"reply":"hello/.test(live.text), "the turn's end");
  expect(live.text).not.toContain("token_created");
  const resumed = await follow({ "last-event-id": /^id: (\d+)/m.exec(live.text)[1] });
  await until(() => resumed.text.includes('"kind":"admitted"'), "the missed entries");
  const others = await Promise.all(Array.from({ length: MAX_STREAMS_PER_PERSON - 2 }, () => follow()));
  expect((await ask(url, "/api/v1/events", { headers })).status).toBe(429);
  await host.store.run(credentialOps.revokeToken, { id, by: "test" });
  await until(() => [live, resumed, ...others].every(({ over }) => over), "the streams to end");
});

test("the CLI gives the same answers through --url as on the data folder", async () => {
  const { bulkhead, host, url, token, queued } = await served();
  const { secret } = await token("remote");
  const id = await queued();
  const remote = (...args) =>
    bulkhead.cli([...args, "--url", url, "--config", "absent.yaml"], { env: { BULKHEAD_TOKEN: secret } });
  expect((await remote("turns", "cancel", id)).stdout).toBe(`Cancelled ${id}.\n`);
  expect((await host.store.run(turnOps.turn, id)).reason).toBe("Cancelled by remote.");
  expect((await remote("turns", "retry", id)).code).toBe(0);
  await bulkhead.settled(2);
  for (const args of [
    ["turns"],
    ["turns", id],
    ["deliveries"],
    ["audit"],
    ["audit", "verify"],
    ["audit", "export", "--format", "csv"],
  ]) {
    const [there, here] = await Promise.all([remote(...args), bulkhead.cli(args)]);
    expect(there).toEqual({ ...here, code: 0 });
  }
  bulkhead.write("token", `${(await token("me", { readOnly: true })).secret}\n`);
  expect(await remote("turns", "retry", id, "--token-file", "token")).toMatchObject({
    code: 3,
    stderr: expect.stringContaining("Only an admin"),
  });
  expect(await bulkhead.cli(["turns", "--url", url])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("BULKHEAD_TOKEN"),
  });
});

test("a token goes over plain http only to loopback", () => {
  const urls = [
    "https://b.example",
    "http://127.0.0.1:1",
    "http://[::1]",
    "http://b.example",
    "http://127.0.0.1.b.example",
  ];
  expect(urls.map((url) => isPrivateChannel(new URL(url)))).toEqual([true, true, true, false, false]);
});

test("a filter finds the turns that had refusals, also one that still runs", async () => {
  const { host, token, finished, running } = await served();
  const refusal = { kind: "refusal", at: 1, summary: "id", data: {} };
  const [failed, succeeded] = [
    await finished({}, { status: "failed" }, [refusal]),
    await finished({}, {}, [refusal]),
  ];
  await Promise.all([finished(), running()]);
  const lease = await running();
  await host.store.run(recordOps.append, { lease, entries: [refusal] });
  const { get } = await token();
  const found = async (query) =>
    (await allPages(get, `/turns?had=refusals&limit=1${query}`)).map(({ id }) => id);
  expect([await found(""), await found("&trigger=job&status=failed")]).toEqual([
    [lease.turn, succeeded, failed],
    [failed],
  ]);
});

test("a large map comes in parts, which together are the whole map", async () => {
  const job = { ...JOB, allow: { network: ["GET https://drop.example/**", "POST https://drop.example/**"] } };
  const triggers = Object.fromEntries(Array.from({ length: 51 }, (_, index) => [`job${index}`, job]));
  const { bulkhead, token } = await served({ triggers });
  const { headers, text } = await (await token()).get("/map");
  expect(headers["transfer-encoding"]).toBe("chunked");
  expect(text).toBe(JSON.stringify(mapOf((await bulkhead.load()).config)));
  expect((await (await token()).get("/map?form=groups")).text).toContain('"51 triggers like job0"');
});
