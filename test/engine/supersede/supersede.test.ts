import { expect, test } from "vitest";
import { grantOps } from "../../../src/engine/grants/sql.ts";
import { queueOps } from "../../../src/engine/queue/sql.ts";
import { positionOf } from "../../../src/engine/supersede/place.ts";
import { supersedeOps } from "../../../src/engine/supersede/sql.ts";
import { turnOps } from "../../../src/engine/turns/sql.ts";
import { transcriptOps } from "../../../src/engine/turns/transcripts-sql.ts";
import { inboxOps } from "../../../src/oversight/inbox/sql.ts";
import { HOOK } from "../../app/api/client.ts";
import { deliver, project, SHELL_AGENT, until } from "../../support/project.ts";
import { upstream } from "../../support/upstream.ts";

const NOON = Date.UTC(2030, 0, 2, 12);

test.each([
  ["2030-01-02T12:00:00Z", NOON],
  ["2030-01-02T14:00:00.5+02:00", NOON + 500],
  ["2030-01-02 12:00:00 UTC", NOON],
  ["2030-01-02 13:00:00 +0100", NOON],
  [17, 17],
  ["2030-01-02T12:00:00", null],
  ["2030-13-45T12:00:00Z", null],
  ["soon 5", null],
  [undefined, null],
])("the order of %j is %j", (value, position) => {
  expect(positionOf(value)).toBe(position);
});

const JOB = {
  agent: "shell",
  webhook: HOOK,
  scope: { pr: { from: "pr", type: "integer" }, sha: { from: "sha", pattern: "\\w+", optional: true } },
  conversation: "{{pr}}",
  supersede: { order: "at" },
};
const COMMITS = { checkout: { url: "https://forge.example/a.git", ref: "main", commit: "{{sha}}" } };

test.each([
  [{ ...COMMITS, supersede: true }, "can arrive late"],
  [{ supersede: { by: "{{nothing}}" } }, "nothing"],
  [{ webhook: undefined, scope: {}, conversation: undefined, peer: { from: ["job"] } }, "never replaced"],
])("%j is a config error", async (more, message) => {
  await expect(project({ triggers: { job: { ...JOB, ...more } } }).load()).rejects.toThrow(message);
});

/** A host that takes no turns. */
async function idle(more: object = {}) {
  const host = await project({ triggers: { job: { ...JOB, ...more } } }).host();
  const [[trigger], io] = host.equip("webhook");
  const { store } = host;
  return {
    store,
    send: (event: object) =>
      io.admit(trigger, { payload: { pr: 1, ...event }, deliveryId: null, dedupeKeys: [] }),
    claim: async () =>
      (await store.run(queueOps.claim, { owner: "test", leaseMs: 600_000, limit: 1 }))[0].lease,
    finish: (lease, status, transcript?) =>
      store.run(queueOps.finish, { lease, entries: [], outcome: { status }, transcript }),
    statuses: async () =>
      (await store.run(turnOps.turns, { limit: 99 })).reverse().map(({ status }) => status),
    inbox: () => store.run(inboxOps.inbox, { limit: 9 }),
  };
}

const [OLD, OPEN] = ["superseded", "queued"];

test.each([
  ["the newest of four stays", {}, [{ at: 1 }, { at: 2 }, { at: 3 }, { at: 4 }], [OLD, OLD, OLD, OPEN]],
  ["an older event that arrives late replaces nothing", {}, [{ at: 2 }, { at: 1 }], [OPEN, OLD]],
  ["another conversation is left alone", {}, [{ at: 1 }, { at: 2, pr: 2 }], [OPEN, OPEN]],
  [
    "so is another audience",
    { audience: "{{sha}}" },
    [
      { at: 1, sha: "a" },
      { at: 2, sha: "b" },
    ],
    [OPEN, OPEN],
  ],
  [
    "so is another value of `by`",
    { conversation: "all", supersede: { by: "{{pr}}" } },
    [{}, { pr: 2 }, {}],
    [OLD, OPEN, OPEN],
  ],
  [
    "with no order, the last to arrive stays",
    { supersede: true, conversation: undefined },
    [{}, {}],
    [OLD, OPEN],
  ],
  [
    "two commits of one time both stay",
    COMMITS,
    [
      { at: 1, sha: "a" },
      { at: 1, sha: "b" },
    ],
    [OPEN, OPEN],
  ],
  [
    "one commit needs one turn",
    COMMITS,
    [
      { at: 1, sha: "a" },
      { at: 1, sha: "a" },
    ],
    [OLD, OPEN],
  ],
  ["an event with no time replaces nothing", {}, [{ at: 1 }, {}], [OPEN, OPEN]],
  ["it is off unless asked for", { supersede: undefined }, [{ at: 1 }, { at: 2 }], [OPEN, OPEN]],
])("%s", async (_, trigger, events, expected) => {
  const { send, statuses, inbox } = await idle(trigger);
  for (const event of events) await send(event);
  expect([await statuses(), await inbox()]).toEqual([expected, []]);
});

test("a late event starts nothing after the newer one has ended, and a person may still retry it", async () => {
  const { send, claim, finish, statuses, store } = await idle();
  await send({ at: 2 });
  await finish(await claim(), "succeeded");
  const { turn } = await send({ at: 1 });
  await store.run(turnOps.retry, { id: turn, by: "ana" });
  expect(await statuses()).toEqual(["succeeded", OLD, OPEN]);
});

test("an overtaken turn's failure asks nothing of a person, whether it came before or after", async () => {
  const { send, claim, finish, statuses, inbox, store } = await idle();
  await send({ at: 1 });
  await finish(await claim(), "failed");
  expect(await inbox()).toHaveLength(1);
  await send({ at: 2 });
  const lease = await claim();
  await store.run(turnOps.markWritten, lease);
  await send({ at: 3 });
  await finish(lease, "failed");
  expect([await statuses(), await inbox()]).toEqual([["failed", "failed", OPEN], []]);
});

test("a running turn cannot write once it is overtaken, but another event for its own commit does not stop it", async () => {
  const { send, claim, finish, statuses, store } = await idle(COMMITS);
  await send({ at: 1, sha: "a" });
  const lease = await claim();
  await send({ at: 2, sha: "a" });
  expect((await store.run(queueOps.leases))[0].cancelledBy).toBeNull();
  await send({ at: 3, sha: "b" });
  await expect(store.run(turnOps.markWritten, lease)).rejects.toThrow("the newer turn");
  await finish(lease, "succeeded");
  expect(await statuses()).toEqual([OLD, OLD, OPEN]);
});

test("the forge's word replaces only the turns from before it was asked, and never all of them", async () => {
  const { send, claim, finish, statuses, store } = await idle(COMMITS);
  const push = async (sha: string) => (await send({ at: 1, sha })).turn;
  const inbox = async () => (await store.run(inboxOps.inbox, { limit: 9 })).length;
  const stale = await push("stale");
  await finish(await claim(), "failed");
  const [a, b] = [await push("a"), await push("b")];
  const over = await store.run(supersedeOps.rivals, b);
  expect(over.toSorted()).toEqual([stale, a].sort());
  const c = await push("c");

  await store.run(supersedeOps.prevail, { turn: b, commit: "a", over });
  expect(await statuses()).toEqual(["failed", OPEN, OPEN, OPEN]);
  expect(await inbox()).toBe(1);
  await store.run(supersedeOps.prevail, { turn: b, commit: "b", over });
  expect(await statuses()).toEqual(["failed", OLD, OPEN, OPEN]);
  expect(await inbox()).toBe(0);

  // Two answers that cross.
  await store.run(supersedeOps.prevail, { turn: c, commit: "c", over: [b] });
  await store.run(supersedeOps.prevail, { turn: b, commit: "b", over: [c] });
  expect(await statuses()).toEqual(["failed", OLD, OLD, OPEN]);
});

test("a turn that is overtaken just as it ends leaves no transcript of its unsent reply", async () => {
  const { send, claim, finish, store } = await idle();
  const transcript = (session: string) => ({ agent: "shell", runtime: "command", session, files: [] });
  await send({ at: 1 });
  await finish(await claim(), "succeeded", transcript("sent"));
  await send({ at: 2 });
  const lease = await claim();
  const { turn } = await send({ at: 3 });
  await finish(lease, "succeeded", transcript("unsent"));
  expect(await store.run(transcriptOps.transcriptOf, { turn, runtime: "command" })).toEqual(
    transcript("sent"),
  );
});

test("a turn that waits for a service, a ceiling or a person is replaced, and leaves the inbox", async () => {
  const { send, claim, statuses, inbox, store } = await idle();
  for (const [at, kind] of ["service", "ceiling", "trigger"].entries()) {
    await send({ at });
    const later = { kind, on: "x", detail: "It waits.", afterMs: 600_000 };
    await store.run(queueOps.finish, {
      lease: await claim(),
      entries: [],
      outcome: { status: "failed", later },
    });
  }
  expect(await inbox()).toMatchObject([{ kind: "held", count: 1 }]);
  await send({ at: 3 });
  const request = {
    type: "turn",
    summary: "",
    details: {},
    digest: "d",
    answer_within: 6e5,
    use_within: 6e5,
  };
  await store.run(grantOps.park, { lease: await claim(), request, entries: [] });
  expect(await inbox()).toMatchObject([{ kind: "grant" }]);
  await send({ at: 4 });
  await claim();
  expect([await statuses(), await inbox()]).toEqual([[OLD, OLD, OLD, OLD, "running"], []]);
});

test("a running turn is stopped only if it has not written", async () => {
  let release = () => {};
  const held = new Promise<void>((resolve) => (release = resolve));
  const forge = await upstream(async ({ url }, response) => response.end(url === "/hold" ? await held : ""));
  const prompt = `[ {{sha}} = wrote ] && curl -d x ${forge.url}/early; curl ${forge.url}/hold; curl -d {{sha}} ${forge.url}/review`;
  const allow = { commands: ["curl **"], network: [`GET ${forge.url}/hold`, `POST ${forge.url}/*`] };
  const bulkhead = project({ triggers: { job: { ...JOB, prompt, allow } } });
  const { hooks } = await (await bulkhead.host()).serve();
  for (const [index, sha] of ["read", "wrote"].entries()) {
    await deliver(`${hooks}/hooks/job`, { pr: 1, at: index, sha });
    await until(
      () => forge.requests.filter(({ url }) => url === "/hold").length > index,
      "the turn to be under way",
    );
  }
  await deliver(`${hooks}/hooks/job`, { pr: 1, at: 2, sha: "newest" });
  release();
  const turns = await bulkhead.settled(3);
  expect(turns.map(({ status }) => status)).toEqual([OLD, "succeeded", "succeeded"]);
  expect(turns[0].reason).toBe(`The newer event of turn ${turns[1].id} replaced it.`);
  const reviews = forge.requests.filter(({ url }) => url === "/review");
  expect(reviews.map(({ body }) => String(body))).toEqual(["wrote", "newest"]);
});

test("a peer's reply is neither replaced by a newer event, nor replaces one", async () => {
  let release = () => {};
  const held = new Promise<void>((resolve) => (release = resolve));
  const gate = await upstream(async (_, response) => response.end(await held));
  const allow = { commands: ["curl **"], network: [`GET ${gate.url}/`] };
  const prompt = `if [ {{sha}} = asks ]; then bulkhead message helper 'echo echo answered'; curl ${gate.url}/; fi`;
  const bulkhead = project({
    agents: { shell: SHELL_AGENT, helper: SHELL_AGENT },
    triggers: {
      job: { ...JOB, supersede: true, prompt, allow: { ...allow, peers: ["helper"] } },
      helper: { agent: "helper", peer: { from: ["job"] } },
    },
  });
  const host = await bulkhead.host();
  const url = `${(await host.serve()).hooks}/hooks/job`;
  await deliver(url, { pr: 1, sha: "asks" });
  await until(
    async () => (await host.store.run(turnOps.turns, { limit: 9 })).length === 3,
    "the reply to be queued",
  );
  await deliver(url, { pr: 1, sha: "newer" });
  release();
  const turns = await bulkhead.settled(4);
  expect(turns.filter(({ status, started_at }) => status === OLD || started_at === null)).toEqual([]);
});
