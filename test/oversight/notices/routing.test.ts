import Database from "better-sqlite3";
import { expect, test } from "vitest";
import { THE_AGENT } from "../../../src/core/audience/audience.ts";
import { grantOps } from "../../../src/engine/grants/sql.ts";
import { queueOps } from "../../../src/engine/queue/sql.ts";
import { findingOps } from "../../../src/oversight/findings/sql.ts";
import type { Store } from "../../../src/store/store.ts";
import { serving } from "../../plugins/tools/peers/support.ts";
import { project, SHELL_AGENT, until } from "../../support/project.ts";
import { upstream } from "../../support/upstream.ts";

const WHSEC = `whsec_${Buffer.from("made-up-signing-secret-of-32-byte").toString("base64")}`;
const HOUR = 3_600_000;

/** ada is an admin, bo owns `a`, cy owns `b`, and nobody owns `c`. */
async function team(config = {}, status: (count: number) => number = () => 200) {
  const server = await upstream((_, response) => response.writeHead(status(server.requests.length)).end());
  const person = (name: string, role: string) => ({
    role,
    notify: [{ webhook: `${server.url}/${name}`, secret: { env: "WHSEC" } }],
  });
  const made = project(
    {
      people: { ada: person("ada", "admin"), bo: person("bo", "owner"), cy: person("cy", "owner") },
      agents: { a: { ...SHELL_AGENT, owner: "bo" }, b: { ...SHELL_AGENT, owner: "cy" }, c: SHELL_AGENT },
      ...config,
    },
    { env: { WHSEC } },
  );
  const got = () =>
    server.requests.map(({ url, body }) => ({ to: url.slice(1), ...JSON.parse(String(body)) }));
  const told = async (count: number) => {
    await until(() => server.requests.length >= count, `${count} notices`);
    await made.stopHost();
    return got()
      .map(({ to, type, data }) => `${to} ${type} ${data.agents}`)
      .sort();
  };
  return { made, server, got, told, store: (await made.host()).store };
}

async function start(store: Store, agent: string) {
  const turn = {
    trigger: "t",
    agent,
    conversation: null,
    scope: {},
    audience: THE_AGENT,
    origin: { source: "webhook" },
    payload: "null",
    prompt: null,
  };
  const claimant = { owner: "test", leaseMs: HOUR };
  return (
    await store.run(queueOps.claimReserved, {
      id: await store.run(queueOps.reserveTurn, { turn, ...claimant }),
      ...claimant,
    })
  ).claimed!.lease;
}

const end = async (store: Store, agent: string, status: "failed" | "succeeded" = "failed") =>
  store.run(queueOps.finish, {
    lease: await start(store, agent),
    entries: [],
    outcome: { status, reason: "no" },
  });

test("each owner hears of their own agent, admins of one with no owner, even if no host ran at the time", async () => {
  const { made, store, told } = await team();
  const turns = [await end(store, "a", "succeeded"), await end(store, "b", "succeeded")].map(({ id }) => id);
  await end(store, "c");
  const agents = [
    { name: "a", owner: "bo", pauses: true },
    { name: "b", owner: "cy", pauses: false },
  ];
  for (const name of ["one", "two"])
    await store.run(findingOps.raiseFinding, {
      kind: "shared_file",
      subject: "notes",
      places: [{ name, how: "read", refused: false }],
      turns,
      agents,
    });
  await made.stopHost();
  await serving(made);
  expect(await told(4)).toEqual([
    "ada notice.failed c",
    "bo notice.finding a,b",
    "bo notice.pause a",
    "cy notice.finding a,b",
  ]);
});

test("the assigner of a task hears when its turn fails", async () => {
  const { made, told } = await team({
    triggers: {
      lead: { agent: "a", allow: { peers: [{ to: "work", replies: false }] } },
      work: { agent: "b", peer: { from: ["lead"] } },
    },
  });
  await serving(made);
  await made.run("lead", { prompt: "bulkhead task create work title 'exit 1'" });
  expect(await told(2)).toEqual(["bo notice.failed b", "cy notice.failed b"]);
});

test("the assigner hears of a finding, even one that was open before, and the owner hears of it once", async () => {
  const { made, told } = await team({
    triggers: {
      lead: { agent: "a", allow: { peers: [{ to: "work", replies: false }] } },
      work: { agent: "b", peer: { from: ["lead"] } },
    },
  });
  await serving(made);
  const offence = "bulkhead message nobody hi; true";
  await made.sh("work", offence);
  await made.sh("lead", `for n in 1 2; do bulkhead task create work title '${offence}'; done`);
  await made.settled(4);
  expect(await told(2)).toEqual(["bo notice.finding b", "cy notice.finding b"]);
});

test("a reply's turn that fails is told, with no token in it, though its asker ran in the foreground", async () => {
  const { made, got, told } = await team({
    triggers: {
      lead: { agent: "a", allow: { peers: ["work"] } },
      work: { agent: "b", peer: { from: ["lead"] } },
    },
  });
  await serving(made);
  await made.run("lead", {
    prompt: `bulkhead message work 'echo "echo ghp_${"aB3".repeat(12)} >&2; exit 1"'`,
  });
  expect(await told(1)).toEqual(["bo notice.failed a"]);
  expect(got()[0].data.detail).toMatch(/Its last error: \[redacted\]$/);
});

test("a request that still waits gets one reminder, and one that was answered gets none", async () => {
  const { made, store, got, told } = await team();
  const ask = async (agent: string) => {
    const request = {
      type: "action",
      summary: "POST /x",
      details: { body: "the-body" },
      digest: "d",
    } as const;
    return store.run(grantOps.askGrant, {
      lease: await start(store, agent),
      request: { ...request, answer_within: HOUR, use_within: HOUR },
    });
  };
  const [waiting, answered] = [await ask("a"), await ask("b")];
  await serving(made);
  await until(() => got().length === 2, "both requests");
  await store.run(grantOps.reject, { id: answered.id, by: "cy" });
  const database = new Database(`${made.data}/bulkhead.db`);
  const due = "UPDATE outbox SET next_at = 0 WHERE kind = 'notice' AND next_at - created_at = ?";
  expect(database.prepare(due).run(HOUR / 2).changes).toBe(2);
  database.close();
  expect(await told(3)).toEqual(["bo notice.grant a", "bo notice.reminder a", "cy notice.grant b"]);
  expect(got().at(-1).data.url).toMatch(new RegExp(`^http://127.0.0.1:\\d+/inbox/${waiting.id}$`));
  expect(JSON.stringify(got())).not.toContain("the-body");
});

test("a flood becomes three notices and one that counts the rest, and hides no other agent's", async () => {
  const { made, store, got, told } = await team({ notices: { fold: "1h", details: false } });
  await Promise.all([...Array(50).fill("a"), "b"].map((agent) => end(store, agent)));
  await serving(made);
  const database = new Database(`${made.data}/bulkhead.db`);
  await until(
    () => got().length === 4 && database.prepare("SELECT 1 FROM notice_folds WHERE held = 47").get(),
    "the fold",
  );
  database.exec("UPDATE outbox SET next_at = 0 WHERE summary = 'A folded notice'").close();
  await until(() => got().length === 5, "the folded notice");
  await end(store, "a");
  expect(await told(5)).toEqual([...Array(4).fill("bo notice.failed a"), "cy notice.failed b"]);
  expect(got().at(-1).data).toMatchObject({
    count: 47,
    detail: "",
    title: "A turn of a failed (and 46 more like it)",
  });
});

test("a channel that is down is tried again under one id, and a refusal is given up on the record", async () => {
  const { made, store, server } = await team({}, (count) => [503, 429, 200, 404][count - 1]!);
  await serving(made);
  const fate = async () => {
    const { id } = await end(store, "a");
    return until(
      async () => (await made.recordOf(id)).entries.find(({ kind }) => /sent$/.test(kind)),
      "its fate",
    );
  };
  expect(await fate()).toMatchObject({ kind: "sent", data: { attempts: 3 } });
  expect(new Set(server.requests.map(({ headers }) => headers["webhook-id"])).size).toBe(1);
  expect(await fate()).toMatchObject({ kind: "unsent", summary: expect.stringContaining("answered 404") });
});
