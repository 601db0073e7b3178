import { expect, onTestFinished, test } from "vitest";
import type { Sender } from "../../../src/contracts/sender.ts";
import { Pump } from "../../../src/engine/outbox/pump.ts";
import { outboxOps } from "../../../src/engine/outbox/sql.ts";
import { fail } from "../../../src/lib/result.ts";
import { project, until } from "../../support/project.ts";

async function outbox(...bodies: string[]) {
  const host = await project({}).host();
  for (const body of bodies)
    await host.store.run(outboxOps.post, { kind: "k", lane: body[0]!, summary: "A letter", body });
  const pump = (courier: Partial<Sender> & Pick<Sender, "send">) => {
    const made = new Pump(host, { kind: "k", timeoutMs: 60_000, keepMs: 600_000, ...courier });
    onTestFinished(() => made.close());
    made.wake();
  };
  const emptied = (lane: string) =>
    until(() => host.store.run(outboxOps.laneIsEmpty, { kind: "k", lane }), "the lane to empty");
  return { store: host.store, events: host.events, pump, emptied };
}

test("two pumps send each letter once, and a failing letter holds up only its own lane", async () => {
  const { pump, emptied } = await outbox("a1", "a2", "b1", "b2");
  const sent: unknown[] = [];
  const send: Sender["send"] = async (body) => {
    if (body === "a1" && !sent.includes("b2")) throw new Error("not yet");
    return void sent.push(body);
  };
  pump({ send });
  pump({ send });
  await emptied("a");
  expect(sent).toEqual(["b1", "b2", "a1", "a2"]);
});

test("a letter that is too old, or of no use, is given up and frees its lane", async () => {
  const { pump, emptied } = await outbox("a1", "a2", "a3");
  const tried: unknown[] = [];
  const send: Sender["send"] = async (body) => {
    tried.push(body);
    if (body === "a1") throw new Error("down");
    return body === "a2" ? fail("refused") : undefined;
  };
  pump({ keepMs: 0, send });
  await emptied("a");
  expect(tried).toEqual(["a1", "a2", "a3"]);
});

test("a letter whose lease ran out goes to another host, and the first can no longer move it", async () => {
  const { store } = await outbox("a1", "a2");
  const claim = (leaseMs: number) => store.run(outboxOps.claimDue, { kind: "k", leaseMs, limit: 9 });
  const [stale] = await claim(0);
  expect(await claim(600_000)).toMatchObject([{ body: "a1", attempts: 2 }]);
  await store.run(outboxOps.defer, { ...stale!, byMs: 0 });
  expect(await claim(600_000)).toEqual([]);
});

test("each message that is given up is told of, also right after a warning about a retry", async () => {
  const { events, pump, emptied } = await outbox("a1", "a2");
  const problems: string[] = [];
  events.on("problem", (message) => problems.push(message));
  let tries = 0;
  pump({
    async send(body) {
      if (tries++ === 0) throw new Error("down");
      return fail(`${body} was refused`);
    },
  });
  await emptied("a");
  expect(problems).toEqual([
    expect.stringMatching(/will be tried again. down$/),
    expect.stringMatching(/was given up. a1 was refused$/),
    expect.stringMatching(/was given up. a2 was refused$/),
  ]);
});
