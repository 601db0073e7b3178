import { describe, expect, onTestFinished, test } from "vitest";
import { createHost } from "../../../../src/app/host.ts";
import { deliveryOps } from "../../../../src/engine/admission/sql.ts";
import { turnOps } from "../../../../src/engine/turns/sql.ts";
import { postgres, project, until } from "../../../support/project.ts";
import { clockAt } from "./clock.ts";

const config = (schedule, more = {}) => ({
  triggers: { job: { agent: "shell", schedule, prompt: 'echo "$(</run/bulkhead/event.json)"', ...more } },
});

async function scheduled(schedule, start: string, { trigger = {}, ...options } = {}) {
  const clock = clockAt(start);
  const bulkhead = project(config(schedule, trigger), { plugins: clock.plugins, ...options });
  const serve = async () => {
    await (await bulkhead.host()).serve();
    await clock.idle();
  };
  await serve();
  const run = async (operation, args) => (await bulkhead.host()).store.run(operation, args);
  return {
    bulkhead,
    clock,
    fired: async () =>
      (await run(turnOps.turns, { limit: 99 })).map(({ origin }) => origin.delivery_id).reverse(),
    deliveries: () => run(deliveryOps.deliveries, { limit: 99 }),
    async reload(next) {
      bulkhead.configure(next);
      await (await bulkhead.host()).reload(await bulkhead.load());
      if (next.triggers.job) await clock.idle();
    },
    async downUntil(time: string, next?) {
      await bulkhead.stopHost();
      if (next) bulkhead.configure(next);
      await clock.set(time);
      await serve();
    },
  };
}

test("a turn starts at the due time and not before, in UTC, and its payload says which time it was", async () => {
  const { bulkhead, clock, fired } = await scheduled("0 3 * * *", "2027-01-01T02:00Z");
  await clock.set("2027-01-01T02:59:59.999Z");
  expect(await fired()).toEqual([]);
  await clock.set("2027-01-01T03:00Z");
  await clock.set("2027-01-01T03:00:30Z");
  const turns = await bulkhead.settled();
  expect(turns.map(({ reply }) => JSON.parse(reply))).toEqual([
    { due: "2027-01-01T03:00:00Z", cron: "0 3 * * *", timezone: "UTC" },
  ]);
});

test("with the system's clock, the built CLI fires each due time in turn", async () => {
  const bulkhead = project(config("* * * * * *"));
  const { printed } = await bulkhead.serve();
  await until(() => printed.stdout.match(/succeeded/g)?.length >= 2, "two turns");
  const times = (await bulkhead.json("turns")).map(({ origin }) => origin.delivery_id);
  expect(new Set(times).size).toBe(times.length);
});

describe.each(["SQLite", "PostgreSQL"])("on %s", (engine) => {
  const database = () => (engine === "SQLite" ? null : postgres().create());

  test("three hosts start one turn for each due time, and note no repeat", async () => {
    const { bulkhead, clock, fired, deliveries } = await scheduled("0 * * * *", "2027-01-01T00:30Z", {
      database: database(),
    });
    for (const count of [2, 3]) {
      const host = await createHost(await bulkhead.load(), { plugins: clock.plugins });
      onTestFinished(() => host.close());
      await host.serve();
      await clock.idle(count);
    }
    const times = ["2027-01-01T01:00:00Z", "2027-01-01T02:00:00Z", "2027-01-01T03:00:00Z"];
    for (const time of times) await clock.set(time);
    expect(await fired()).toEqual(times);
    expect((await deliveries()).map(({ status }) => status)).toEqual(["accepted", "accepted", "accepted"]);
  });

  test("after downtime, the latest missed time runs once", async () => {
    const { fired, downUntil } = await scheduled("0 3 * * *", "2027-01-01T00:00Z", { database: database() });
    await downUntil("2027-01-01T02:00Z");
    expect(await fired()).toEqual([]);
    await downUntil("2027-01-09T12:00Z");
    await downUntil("2027-01-09T13:00Z");
    expect(await fired()).toEqual(["2027-01-09T03:00:00Z"]);
  });
});

test.each([
  ["skipped", "2027-03-27T23:00Z", ["2027-03-28T01:00:00Z"]],
  ["repeated", "2027-10-30T23:00Z", ["2027-10-31T00:30:00Z"]],
])("a %s 02:30 fires once, also if the host restarts all night", async (_, start, times) => {
  const schedule = { cron: "30 2 * * *", timezone: "Europe/Berlin" };
  for (const restarts of [false, true]) {
    const { clock, fired, downUntil } = await scheduled(schedule, start);
    for (let step = 1; step <= 6; step++) {
      const time = new Date(Date.parse(start) + step * 35 * 60_000).toISOString();
      await (restarts ? downUntil(time) : clock.set(time));
    }
    expect(await fired()).toEqual(times);
  }
});

test("a reload neither repeats a due time nor loses one", async () => {
  const { clock, fired, reload } = await scheduled("0 * * * *", "2027-01-01T00:30Z");
  await clock.set("2027-01-01T01:00Z");
  await reload(config("0 * * * *"));
  await Promise.all([reload(config(" 0  * * * *", { prompt: "true" })), clock.set("2027-01-01T02:00Z")]);
  await clock.set("2027-01-01T02:01Z");
  expect(await fired()).toEqual(["2027-01-01T01:00:00Z", "2027-01-01T02:00:00Z"]);
});

test.each([
  ["cron text", "0 4 * * *", "2027-01-06T04:00:00Z"],
  ["zone", { cron: "0 3 * * *", timezone: "Asia/Dhaka" }, "2027-01-05T21:00:00Z"],
])("a schedule whose %s changed does not fire for the past", async (_, schedule, next) => {
  const { clock, fired, downUntil } = await scheduled("0 3 * * *", "2027-01-01T12:00Z");
  await downUntil("2027-01-05T12:00Z", config(schedule));
  expect(await fired()).toEqual([]);
  await clock.set(next);
  expect(await fired()).toEqual([next]);
});

test("a trigger that was removed comes back as new", async () => {
  const { clock, fired, reload } = await scheduled("0 3 * * *", "2027-01-01T12:00Z");
  await reload({ triggers: {} });
  await clock.set("2027-01-05T12:00Z");
  await reload(config("0 3 * * *"));
  expect(await fired()).toEqual([]);
});

test("a step back repeats nothing, and a step forward runs only the latest time", async () => {
  const { clock, fired } = await scheduled("0 * * * *", "2027-01-01T00:30Z");
  for (const time of ["01:00", "00:40", "01:00", "09:10"]) await clock.set(`2027-01-01T${time}Z`);
  expect(await fired()).toEqual(["2027-01-01T01:00:00Z", "2027-01-01T09:00:00Z"]);
});

test("a clock that was years ahead does not silence the schedule", async () => {
  const { clock, fired, downUntil } = await scheduled("0 3 * * *", "2027-01-01T00:00Z");
  await clock.set("2099-01-01T04:00Z");
  await clock.set("2027-01-01T01:00Z");
  await downUntil("2027-01-01T05:00Z");
  expect(await fired()).toEqual(["2099-01-01T03:00:00Z", "2027-01-01T03:00:00Z"]);
});

test("a due time a year away needs no timer that would overflow", async () => {
  const { clock, fired } = await scheduled("@yearly", "2027-01-02T00:00Z");
  await clock.set("2027-12-31T23:59Z");
  expect(await fired()).toEqual([]);
  await clock.set("2028-01-01T00:00Z");
  expect(await fired()).toEqual(["2028-01-01T00:00:00Z"]);
  expect(Math.max(...clock.asked)).toBeLessThan(2 ** 31);
});

test("a due time that the store cannot take is told once, and tried until it can", async () => {
  const { bulkhead, clock, fired } = await scheduled("0 * * * *", "2027-01-01T00:30Z");
  const problems: string[] = [];
  (await bulkhead.host()).events.on("problem", (message) => problems.push(message));
  bulkhead.tamper("ALTER TABLE key_digests RENAME TO away");
  for (const time of ["01:00", "01:01", "02:10"]) await clock.set(`2027-01-01T${time}Z`);
  expect(await fired()).toEqual([]);
  bulkhead.tamper("ALTER TABLE away RENAME TO key_digests");
  await clock.set("2027-01-01T02:11Z");
  expect(await fired()).toEqual(["2027-01-01T01:00:00Z", "2027-01-01T02:00:00Z"]);
  expect(problems).toEqual([expect.stringContaining("job: Its schedule waits for the store.")]);
});

test("behind a slow turn, the sixth due time is skipped and noted, and later ones run again", async () => {
  const trigger = { prompt: "read -t 600 <> <(:)", conversation: "one" };
  const { bulkhead, clock, fired, deliveries } = await scheduled("0 * * * *", "2027-01-01T00:30Z", {
    trigger,
  });
  const hours = (...list) => list.map((hour) => `2027-01-01T0${hour}:00:00Z`);
  for (const time of hours(1, 2, 3, 4, 5, 6)) await clock.set(time);
  expect((await deliveries())[0]).toMatchObject({
    status: "refused",
    code: "queue_full",
    reason: expect.stringContaining("2027-01-01T06:00:00Z was skipped: 5 earlier turns are still open."),
  });
  const { store } = await bulkhead.host();
  await store.run(turnOps.cancel, { id: (await store.run(turnOps.turns, { limit: 1 }))[0].id, by: "ops" });
  await clock.set(hours(7)[0]);
  expect(await fired()).toEqual(hours(1, 2, 3, 4, 5, 7));
});
