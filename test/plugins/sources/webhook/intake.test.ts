import { createHmac } from "node:crypto";
import { request } from "node:http";
import { expect, test } from "vitest";
import { deliveryOps } from "../../../../src/engine/admission/sql.ts";
import { recordOps } from "../../../../src/engine/record/sql.ts";
import { turnOps } from "../../../../src/engine/turns/sql.ts";
import { type Hook, receive } from "../../../../src/plugins/sources/webhook/intake.ts";
import { LargeBodies } from "../../../../src/plugins/sources/webhook/large-bodies.ts";
import { Tally } from "../../../../src/plugins/sources/webhook/tally.ts";
import { deliver, HOOK_SECRET, project, until } from "../../../support/project.ts";

const secret = { env: "HOOK_SECRET" };
const base = { agent: "shell", scope: { pr: { from: "pr", type: "integer" } }, prompt: "echo {{pr}}" };
const triggers = {
  hub: { ...base, webhook: { scheme: "github", secret }, when: { action: { not: ["closed", "labeled"] } } },
  twin: { ...base, webhook: { scheme: "github", secret } },
  timed: {
    ...base,
    webhook: { scheme: "agentsroom", secret: [{ env: "NEW_SECRET" }, secret], window: "1m" },
  },
  manual: { agent: "shell" },
};
const env = { NEW_SECRET: "made-up-new-secret-4567" };

async function serve(config: object = {}) {
  const bulkhead = project({ triggers, ...config }, { env });
  const host = await bulkhead.host();
  const urls = await host.serve();
  return { bulkhead, host, urls, hook: (name: string) => `${urls.hooks}/hooks/${name}` };
}

test("a signed event starts one turn, with its scope and payload", async () => {
  const prompt = 'echo "$BULKHEAD_PR $STYLE $(</run/bulkhead/event.json)"';
  const { bulkhead, hook } = await serve({
    triggers: { hub: { ...triggers.hub, prompt, env: { STYLE: "terse-{{pr}}" } } },
  });
  const { status, body } = await deliver(hook("hub"), { pr: 17 });
  expect([status, body.status]).toEqual([200, "accepted"]);
  expect(await bulkhead.settled()).toMatchObject([
    { id: body.turn, scope: { pr: 17 }, reply: '17 terse-17 {"pr":17}' },
  ]);
});

test("50 parallel copies, sent to two hosts on one data folder, start one turn", async () => {
  const { bulkhead, hook } = await serve();
  const urls = [hook("hub"), `${(await bulkhead.serve()).url}/hooks/hub`];
  const answers = await Promise.all(Array.from({ length: 50 }, (_, n) => deliver(urls[n % 2], { pr: 1 })));
  const [turn, ...others] = await bulkhead.settled();
  expect(others).toEqual([]);
  expect(answers.filter(({ body }) => body.status === "accepted")).toHaveLength(1);
  expect(answers.filter(({ body }) => body.status === "duplicate" && body.turn === turn.id)).toHaveLength(49);
});

test("an event that was answered survives SIGKILL, and its replay starts no second turn", async () => {
  const bulkhead = project({ triggers }, { env });
  const first = await bulkhead.serve();
  const { body } = await deliver(`${first.url}/hooks/hub`, { pr: 1 });
  await first.stop("SIGKILL");
  const second = await bulkhead.serve();
  expect((await deliver(`${second.url}/hooks/hub`, { pr: 1 })).body).toEqual({
    status: "duplicate",
    turn: body.turn,
  });
  expect(await bulkhead.settled()).toHaveLength(1);
});

test("dedupe is by id and by body, for each trigger apart", async () => {
  const { hook } = await serve();
  const send = async (name: string, pr: number, id: string) =>
    (await deliver(hook(name), { pr }, { id })).body.status;
  expect(await send("hub", 1, "a")).toBe("accepted");
  expect(await send("hub", 2, "a")).toBe("duplicate");
  expect(await send("hub", 1, "b")).toBe("duplicate");
  expect(await send("hub", 2, "b"), "a replay must not use up the id that it names").toBe("accepted");
  expect(await send("twin", 1, "a")).toBe("accepted");
});

test("a refused delivery starts nothing, uses up no id, and says why", async () => {
  const { bulkhead, host, hook } = await serve();
  const send = (payload: unknown, options = {}) =>
    deliver(hook("timed"), payload, { scheme: "agentsroom", id: "same", ...options });
  const refused = [
    await send({ pr: 1 }, { secret: "made-up-wrong-secret" }),
    await send({ pr: 1 }, { nowMs: Date.now() - 120_000 }),
    await send({ pr: 1 }, { nowMs: Date.now() + 120_000 }),
    await send({ pr: "1/../2" }),
  ];
  const codes = ["signature_invalid", "timestamp_stale", "timestamp_future", "scope_invalid"];
  expect(refused.map(({ status }) => status)).toEqual([401, 401, 401, 422]);
  expect(refused.map(({ body }) => body.error.code)).toEqual(codes);
  expect(await host.store.run(turnOps.turns, { limit: 9 })).toEqual([]);

  expect((await send({ pr: 1 })).body.status).toBe("accepted");
  await until(
    async () => (await host.store.run(deliveryOps.deliveries, { limit: 9 })).length === 5,
    "the counts",
  );
  const listed = await bulkhead.json("deliveries");
  expect(listed.map(({ code }) => code)).toEqual(expect.arrayContaining(codes));
  expect(listed.find(({ code }) => code === "scope_invalid").reason).toBe(
    'Scope "pr" comes from pr, which is "1/../2", not a whole number from 0 up.',
  );
});

test("either secret is accepted while one is rotated", async () => {
  const { hook } = await serve();
  for (const key of [HOOK_SECRET, env.NEW_SECRET]) {
    expect((await deliver(hook("timed"), { pr: 1 }, { scheme: "agentsroom", secret: key })).body.status).toBe(
      "accepted",
    );
  }
});

test("`when` ignores other events, and says which condition failed", async () => {
  const { host, hook } = await serve();
  expect((await deliver(hook("hub"), { action: "closed" })).body).toEqual({ status: "ignored", turn: null });
  expect(await host.store.run(deliveryOps.deliveries, { limit: 9 })).toMatchObject([
    { status: "ignored", reason: 'action is "closed", and `when` leaves that out.' },
  ]);
  expect(await host.store.run(turnOps.turns, { limit: 9 })).toEqual([]);
});

test("a flood of unsigned requests is counted in one row, and not chained", async () => {
  const { host, hook } = await serve();
  await Promise.all(
    Array.from({ length: 200 }, (_, n) =>
      fetch(hook("hub"), { method: "POST", body: `{"n":${n}}` }).then((answer) => answer.text()),
    ),
  );
  await until(
    async () => (await host.store.run(deliveryOps.deliveries, { limit: 9 }))[0]?.count === 200,
    "the count",
  );
  expect(await host.store.run(deliveryOps.deliveries, { limit: 9 })).toHaveLength(1);
  expect(await host.store.run(recordOps.storedEntries, { after: { chain: "", seq: 0 }, limit: 9 })).toEqual(
    [],
  );
});

test("a full queue answers 429, and takes the same event later", async () => {
  const { host, hook } = await serve({
    queue: 1,
    triggers: { hub: { ...triggers.hub, prompt: "read -t 40 <> <(:)" } },
  });
  const { body } = await deliver(hook("hub"), { pr: 1 });
  const full = await deliver(hook("hub"), { pr: 2 });
  expect([full.status, full.headers.get("retry-after"), full.body.error.code]).toEqual([
    429,
    "30",
    "queue_full",
  ]);
  await host.store.run(turnOps.cancel, { id: body.turn, by: "a test" });
  await until(
    async () => (await deliver(hook("hub"), { pr: 2 })).body.status === "accepted",
    "room in the queue",
  );
});

test("other paths, methods and sizes get their answers", async () => {
  const { urls, hook } = await serve();
  const statusOf = async (url: string, method = "POST") => (await fetch(url, { method })).status;
  expect([
    await statusOf(hook("nobody")),
    await statusOf(hook("manual")),
    await statusOf(hook("constructor")),
    await statusOf(hook("hub"), "GET"),
  ]).toEqual([404, 404, 404, 405]);
  expect([
    await statusOf(`${urls.hooks}/healthz`, "GET"),
    await statusOf(`${urls.console}/healthz`, "GET"),
  ]).toEqual([200, 200]);

  const chunked = await new Promise((resolve) => {
    const upload = request(hook("hub"), { method: "POST" }, (answer) => resolve(answer.resume().statusCode));
    upload.on("error", () => undefined).write(Buffer.alloc(26 * 2 ** 20));
    upload.end();
  });
  expect(chunked).toBe(413);
  expect((await deliver(hook("hub"), { pr: 1, padding: "x".repeat(24e6) })).body.status).toBe("accepted");
});

test("a large event is matched, pinned, redacted, marked and quoted as a small one is", async () => {
  const [own, other] = ["made-up-own-secret-1234", env.NEW_SECRET];
  const hub = {
    ...triggers.hub,
    secrets: { OWN: { env: "OWN" } },
    prompt: `echo '{{payload.deep.key9000}}'; tail -c 200 /run/bulkhead/event.json; exit`,
    allow: { commands: ["tail **"] },
  };
  const bulkhead = project({ triggers: { ...triggers, hub } }, { env: { ...env, OWN: own } });
  const host = await bulkhead.host();
  const url = `${(await host.serve()).hooks}/hooks/hub`;
  const deep = Object.fromEntries(Array.from({ length: 12_000 }, (_, n) => [`key${n}`, n]));
  const lookalike = `[redacted:${"0".repeat(20)}]`;

  expect((await deliver(url, { deep, pr: 1, action: "closed" })).body.status).toBe("ignored");
  expect((await deliver(url, { deep, pr: "x" })).status).toBe(422);
  const { body } = await deliver(url, { deep, pr: 17, own, other, lookalike });
  const [turn] = await bulkhead.settled();
  expect(turn).toMatchObject({ id: body.turn, status: "succeeded", scope: { pr: 17 } });
  expect(turn.reply).toContain(">\n9000\n</");
  expect(turn.reply).toContain(`"own":"[redacted]"`);
  expect(turn.reply).toContain(`"lookalike":"[redacted:`);
  expect(JSON.parse((await host.store.run(turnOps.payloadOf, turn.id))!)).toEqual({
    deep,
    pr: 17,
    own: "[redacted]",
    other: expect.stringMatching(/^\[redacted:\w{20}\]$/),
    lookalike: lookalike.replace(":", "::"),
  });
});

test("a large form is the same event as its JSON, and is stored with no key twice", async () => {
  const own = "made-up-own-secret-1234";
  const hub = { ...triggers.hub, secrets: { OWN: { env: "OWN" } } };
  const host = await project({ triggers: { hub } }, { env: { OWN: own } }).host();
  const [[trigger], io] = host.equip("webhook");
  const tally = new Tally((notes) => io.note(notes));
  const send = (text: string, key = HOOK_SECRET) => {
    const headers = {
      "x-hub-signature-256": [`sha256=${createHmac("sha256", key).update(text).digest("hex")}`],
    };
    return receive(io, tally, trigger as Hook, { headers, body: Buffer.from(text) });
  };
  const rest = { text: "é +".repeat(50_000), pr: 17 };
  const json = JSON.stringify({ [own]: "first", ...rest, "[redacted]": "last" });
  const form = new URLSearchParams({ payload: json }).toString();

  expect((await send(form, "another made-up secret")).status).toBe(401);
  expect((await send(`${form}&more=1`)).status).toBe(400);
  const { turn } = (await send(form)).body as { turn: string };
  expect((await send(json)).body).toEqual({ status: "duplicate", turn });
  expect(await host.store.run(turnOps.payloadOf, turn)).toBe(
    JSON.stringify({ ...rest, "[redacted]": "last" }),
  );
});

test("large bodies are taken one at a time, and no more may wait than the limit", async () => {
  const bodies = new LargeBodies();
  const steps: string[] = [];
  const work = (name: string) => async () => {
    steps.push(`start ${name}`);
    await new Promise(setImmediate);
    steps.push(`end ${name}`);
    if (name === "a") throw new Error("failed");
  };
  const taken = ["a", "b", "c"].map((name) => bodies.take("hub", 40 * 2 ** 20, work(name)));
  expect(taken[2]).toBeUndefined();
  await Promise.allSettled(taken);
  await bodies.take("hub", 80 * 2 ** 20, work("d"));
  expect(steps).toEqual(["start a", "end a", "start b", "end b", "start d", "end d"]);
});

test.for([
  ["passes a large one that came first", {}, [2, 1]],
  ["waits for it in a conversation", { conversation: "one" }, [1, 2]],
] as const)("a small event %s", async ([, more, order]) => {
  const host = await project({ triggers: { twin: { ...triggers.twin, ...more } } }).host();
  const [[trigger], io] = host.equip("webhook");
  const tally = new Tally((notes) => io.note(notes));
  const send = (event: object) => {
    const body = Buffer.from(JSON.stringify(event));
    const signature = `sha256=${createHmac("sha256", HOOK_SECRET).update(body).digest("hex")}`;
    return receive(io, tally, trigger as Hook, { headers: { "x-hub-signature-256": [signature] }, body });
  };
  await Promise.all([send({ pr: 1, text: "x".repeat(200_000) }), send({ pr: 2 })]);
  const newestFirst = await host.store.run(turnOps.turns, { limit: 2 });
  expect(newestFirst.map(({ scope }) => scope.pr).reverse()).toEqual(order);
});
