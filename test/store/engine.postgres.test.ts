import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { THE_AGENT } from "../../src/core/audience/audience.ts";
import { deliveryOps } from "../../src/engine/admission/sql.ts";
import { gateOps } from "../../src/engine/grants/gate-sql.ts";
import { queueOps } from "../../src/engine/queue/sql.ts";
import { recordOps } from "../../src/engine/record/sql.ts";
import { turnOps } from "../../src/engine/turns/sql.ts";
import { timelineOps } from "../../src/engine/turns/timeline-sql.ts";
import { feedOps } from "../../src/oversight/inbox/feed-sql.ts";
import { verifyRecord } from "../../src/oversight/audit/verify.ts";
import { dropOps } from "../../src/oversight/findings/drops-sql.ts";
import { FORMAT_VERSION } from "../../src/store/migrations.ts";
import { openStore, type Store } from "../../src/store/store.ts";
import { DATABASE_PASSWORD, Postgres } from "../support/postgres.ts";
import { postgres, project, until } from "../support/project.ts";
import { relayTo } from "../support/relay.ts";

async function storeAt(url: string) {
  const store = await openStore(project({}, { database: null }).data, url);
  onTestFinished(() => store.close());
  return store;
}

const admit = (store: Store, key: string, more: object = {}) =>
  store.run(deliveryOps.admit, {
    turn: {
      ...{
        trigger: "work",
        agent: "shell",
        conversation: null,
        scope: {},
        audience: THE_AGENT,
        origin: { source: "test" },
      },
      payload: "null",
      prompt: null,
      ...more,
    },
    deliveryId: null,
    keys: [key],
    maxOpen: 999,
  });

test("hosts that open a new database together agree, and admit and claim each event once", async () => {
  const url = postgres().urlOf(
    postgres().createEmpty("TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en'"),
  );
  const stores = await Promise.all([1, 2, 3].map(() => storeAt(url)));
  const keys = Array.from({ length: 30 }, (_, index) => `k${index}`);
  const answers = await Promise.all(stores.flatMap((store) => keys.map((key) => admit(store, key))));
  expect(answers.filter(({ status }) => status === "accepted")).toHaveLength(30);
  const claimed = await Promise.all(
    stores.map((store) => store.run(queueOps.claim, { owner: "o", leaseMs: 9999, limit: 20 })),
  );
  expect(claimed.map(({ length }) => length).sort()).toEqual([0, 10, 20]);
  expect((await verifyRecord(stores[0]!)).problems).toEqual([]);

  // Whatever the database's locale, text sorts by its bytes.
  for (const agent of ["a", "B", "_"])
    await stores[0]!.run(gateOps.saveObservation, {
      agent,
      trigger: null,
      observed: null,
      verdict: {} as never,
    });
  expect((await stores[1]!.run(gateOps.observations)).map(({ agent }) => agent)).toEqual(["B", "_", "a"]);
});

test("NUL and what stands for it come back as they were, and stay apart", async () => {
  const store = await storeAt(postgres().urlOf(postgres().create()));
  const texts = ["\0", "\ufdd1", "\ufdd0\0", "\ufdd0\ufdd1", "\ufdd0", "\\0"];
  for (const text of texts) await admit(store, text, { conversation: text });
  expect(
    (await store.run(turnOps.turns, { limit: 9 })).map(({ conversation }) => conversation).reverse(),
  ).toEqual(texts);
});

test("a remote write is noted however long its query is", async () => {
  const store = await storeAt(postgres().urlOf(postgres().create()));
  await admit(store, "a");
  const [turn] = await store.run(turnOps.turns, { limit: 1 });
  const query = Object.fromEntries(Array.from({ length: 500 }, () => [randomUUID(), randomUUID()]));
  await store.run(dropOps.noteRemoteWrite, {
    resources: ["r"],
    query,
    effect: "add",
    party: "a",
    turn: turn!.id,
  });
  expect(await store.run(dropOps.remoteWrites, { resources: ["r"], party: "b" })).toMatchObject([{ query }]);
});

test("a flood of events keeps its order, and holds up neither a renewal nor a read", async () => {
  const store = await storeAt(postgres().urlOf(postgres().create()));
  const keys = Array.from({ length: 300 }, (_, index) => String(index));
  const flood = Promise.all(keys.map((key) => admit(store, key, { conversation: key })));
  await store.run(queueOps.renew, { owner: "o", leaseMs: 1, turns: [] });
  expect((await store.run(timelineOps.totals)).open[0]?.total).toBeLessThan(keys.length);
  await flood;
  expect(
    (await store.run(turnOps.turns, { limit: 999 })).map(({ conversation }) => conversation).reverse(),
  ).toEqual(keys);
});

test.each(["before", "after"] as const)(
  "a call whose connection is cut just %s its commit happens once, and gets its answer",
  async (when) => {
    const relay = await relayTo(postgres().port);
    const store = await storeAt(postgres().urlOf(postgres().create(), relay.port));
    relay.cutAt("INSERT INTO receipts", when);
    expect(await admit(store, "a")).toMatchObject({ status: "accepted" });
    expect(relay.cuts()).toBe(1);
    expect(await store.run(deliveryOps.deliveries, { limit: 9 })).toMatchObject([
      { status: "accepted", count: 1 },
    ]);
  },
);

test.each([
  ["between two statements", 0],
  ["in the middle of one", 5],
])("a host that goes quiet %s does not keep the lock", async (_, withheld) => {
  const [database, relay] = [postgres().create(), await relayTo(postgres().port)];
  const [quiet, other] = [
    await storeAt(postgres().urlOf(database, relay.port)),
    await storeAt(postgres().urlOf(database)),
  ];
  relay.freezeAt('insert into "turn_inputs"', withheld);
  const stalled = admit(quiet, "a");
  await until(() => relay.isFrozen(), "the host to hold the lock");
  expect(await admit(other, "a")).toMatchObject({ status: "accepted" });
  relay.thaw();
  expect(await stalled).toMatchObject({ status: "duplicate" });
});

test("a host in the middle of one trigger's event holds up no other, and a follower misses none of its entries", async () => {
  const [database, relay] = [postgres().create(), await relayTo(postgres().port)];
  const slow = await storeAt(postgres().urlOf(database, relay.port));
  const other = await storeAt(postgres().urlOf(database));
  // By then it has written its entry.
  relay.freezeAt('insert into "key_digests"');
  const stalled = admit(slow, "a");
  await until(() => relay.isFrozen(), "the host to hold its locks");
  const session = () =>
    postgres().sql(database, "SELECT count(*) FROM pg_locks WHERE relation = 'key_digests'::regclass");

  await admit(other, "a", { trigger: "other" });
  const [{ lease }] = await other.run(queueOps.claim, { owner: "o", leaseMs: 9999, limit: 9 });
  await other.run(queueOps.finish, { lease, outcome: { status: "succeeded" }, entries: [] });
  const early = await other.run(feedOps.entriesAfter, { id: 0, limit: 99 });
  expect(session(), "its transaction is still open").not.toBe("0");

  relay.thaw();
  await stalled;
  const late = await other.run(feedOps.entriesAfter, { id: early.reached, limit: 99 });
  expect([...early.entries, ...late.entries].map(({ trigger, kind }) => `${trigger} ${kind}`)).toEqual([
    "work admitted",
    "other admitted",
    "other succeeded",
    "null checkpoint",
  ]);
});

test("hosts that admit, claim, record and end turns at once keep each conversation's order, and the record", async () => {
  const url = postgres().urlOf(postgres().create());
  const stores = await Promise.all([1, 2, 3].map(() => storeAt(url)));
  const [lanes, length] = [["a 1", "a 2", "b 1", "c 1"], 12];
  const steps = new Map(lanes.map((lane) => [lane, [] as string[]]));
  let ended = 0;
  const send = async (lane: string) => {
    const turn = { trigger: lane[0], conversation: lane };
    for (let n = 0; n < length; n++)
      await Promise.all(stores.map((store) => admit(store, `${lane} ${n}`, { ...turn, scope: { n } })));
  };
  const work = async (store: Store) => {
    while (ended < lanes.length * length)
      for (const { turn, lease } of await store.run(queueOps.claim, {
        owner: "o",
        leaseMs: 99_999,
        limit: 2,
      })) {
        steps.get(turn.conversation!)!.push(`${turn.scope.n} began`);
        await store.run(recordOps.append, { lease, entries: [{ kind: "note", summary: "Busy.", at: 1 }] });
        steps.get(turn.conversation!)!.push(`${turn.scope.n} ends`);
        await store.run(queueOps.finish, { lease, outcome: { status: "failed" }, entries: [] });
        ended++;
      }
  };
  await Promise.all([...lanes.map(send), ...stores.map(work)]);

  const inOrder = Array.from({ length }, (_, n) => [`${n} began`, `${n} ends`]).flat();
  expect([...steps.values()]).toEqual(lanes.map(() => inOrder));
  expect((await stores[0]!.run(timelineOps.totals)).open.map(({ total }) => total)).toEqual([0, 0, 0]);
  expect((await verifyRecord(stores[0]!)).problems).toEqual([]);
});

test("a running host stops writing once a newer version has migrated the database", async () => {
  const database = postgres().create();
  const store = await storeAt(postgres().urlOf(database));
  postgres().sql(database, `UPDATE format SET version = ${FORMAT_VERSION + 1}`);
  await expect(admit(store, "a")).rejects.toMatchObject({ code: "data_too_new" });
  expect(postgres().sql(database, "SELECT count(*) FROM turns")).toBe("0");
});

test("a database that is unfit is refused with the fix, and never with the password", async () => {
  const foreign = postgres().createEmpty();
  postgres().sql(
    foreign,
    "CREATE SCHEMA bulkhead AUTHORIZATION bulkhead; CREATE TABLE bulkhead.ships (name TEXT)",
  );
  for (const [url, advice] of [
    [postgres().urlOf(foreign), "is not Bulkhead's"],
    [postgres().urlOf(postgres().createEmpty("TEMPLATE template0 ENCODING 'LATIN1'")), "ENCODING 'UTF8'"],
    [postgres().urlOf("absent"), "Create it"],
    [postgres().urlOf("postgres"), "the owner of the database"],
    [postgres().urlOf(foreign).replace("@", "-wrong@"), "Check the user, the password"],
    [`${postgres().urlOf(foreign)}?sslmode=verify-full`, "Turn on TLS"],
  ] as const) {
    const message = await storeAt(url).then(() => "opened", String);
    expect(message).toContain(advice);
    expect(message).not.toContain(DATABASE_PASSWORD);
  }
  expect(postgres().sql(foreign, "SELECT count(*) FROM pg_tables WHERE schemaname LIKE 'bulkhead%'")).toBe(
    "1",
  );
});

test("TLS checks the server's authority and its name", async () => {
  const { dir } = project({}, { database: null });
  const request =
    "req -x509 -newkey ed25519 -nodes -keyout key -out crt -subj /CN=db -addext subjectAltName=DNS:localhost";
  execFileSync("openssl", request.split(" "), { cwd: dir, stdio: "ignore" });
  const read = (name: string) => readFileSync(join(dir, name), "utf8");
  const server = new Postgres("fsync = off\nssl = on", {
    "server.key": read("key"),
    "server.crt": read("crt"),
    "pg_hba.conf": "local all all trust\nhostssl all all 127.0.0.1/32 scram-sha-256\n",
  });
  onTestFinished(() => server.close());
  const url = server.urlOf(server.createEmpty());
  const named = url.replace("127.0.0.1", "localhost");
  await expect(storeAt(`${named}?sslmode=require`)).rejects.toThrow("self-signed");
  await expect(storeAt(`${url}?sslrootcert=${dir}/crt`)).rejects.toThrow("altnames");
  expect(await admit(await storeAt(`${named}?sslrootcert=${dir}/crt`), "a")).toMatchObject({
    status: "accepted",
  });
});
