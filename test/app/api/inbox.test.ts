import { appendFileSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { grantOps } from "../../../src/engine/grants/sql.ts";
import { pauseOps } from "../../../src/engine/queue/pauses-sql.ts";
import { turnOps } from "../../../src/engine/turns/sql.ts";
import { signCheckpoint } from "../../../src/oversight/audit/checkpoint.ts";
import { signingKey } from "../../../src/oversight/audit/key.ts";
import { findingOps } from "../../../src/oversight/findings/sql.ts";
import { deliver, SHELL_AGENT, until } from "../../support/project.ts";
import { ask, DIGEST, JOB, served, TEAM } from "./client.ts";

test("another owner's requests do not push a person's own out of the inbox", async () => {
  const { token, asked } = await served(TEAM);
  for (let made = 0; made < 3; made++) await asked({ agent: "other" });
  const { id } = await asked();
  expect((await (await token("ana")).get("/inbox?limit=2")).json).toMatchObject({
    items: [{ id, yours: true, can_decide: true }],
    more: false,
  });
  const others = { agent: "other", yours: false, can_decide: false };
  expect((await (await token("kim")).get("/inbox?limit=2")).json).toMatchObject({
    items: [others, others],
    more: true,
  });
});

test("failed turns of one trigger are one item, until they are dismissed", async () => {
  const { bulkhead, url, hooks, token } = await served({ triggers: { job: { ...JOB, prompt: "exit 1" } } });
  await bulkhead.run("job");
  for (const pr of [1, 2]) await deliver(`${hooks}/hooks/job`, { pr });
  await bulkhead.settled(3);
  const { get, headers } = await token();
  const { items } = (await get("/inbox")).json;
  expect(items).toMatchObject([{ kind: "failed", trigger: "job", count: 2 }]);
  expect((await ask(url, `/api/v1/turns/${items[0].id}/dismiss`, { method: "POST", headers })).json).toEqual({
    dismissed: 2,
  });
  expect((await get("/inbox")).json.items).toEqual([]);
});

test("traffic counts a reply but no retry, and a failed reply to `run` reaches the inbox", async () => {
  const { bulkhead, host, token } = await served({
    agents: { shell: SHELL_AGENT, other: SHELL_AGENT },
    triggers: {
      job: { agent: "shell", allow: { peers: ["help"] } },
      help: { agent: "other", peer: { from: ["job"] } },
    },
  });
  await bulkhead.run("job", { prompt: "bulkhead message help 'echo exit 1'" });
  const [, , reply] = await bulkhead.settled(3);
  const { get } = await token();
  expect((await get("/inbox")).json.items).toMatchObject([{ kind: "failed", turn: reply.id }]);
  await host.store.run(turnOps.retry, { id: reply.id, by: "test" });
  expect((await get("/traffic")).json.items).toMatchObject([
    { from: "other", to: "shell", how: "reply", count: 1, finding: null },
    { from: "shell", to: "other", how: "message", count: 1, finding: null },
  ]);
});

test("the record is checked against the kept checkpoints, and a line that cannot be used is named", async () => {
  const { bulkhead, host, token } = await served(
    { audit: { checkpoints: { file: "./kept", every: "1s" } } },
    { files: { kept: "" } },
  );
  const [{ get }, file] = [await token(), `${bulkhead.dir}/kept`];
  const verify = async () => (await get("/audit/verify?checkpoints=kept")).json;
  await until(() => readFileSync(file, "utf8"), "a checkpoint");
  expect(await verify()).toMatchObject({
    ok: true,
    signed: { kept: ["file"], until: expect.any(String), problems: [] },
  });

  const cutOff = [{ chain: "host", seq: 999, hash: "gone" }];
  appendFileSync(
    file,
    `${JSON.stringify(signCheckpoint(cutOff, signingKey(host, { create: false }), Date.now()))}\n{}\n`,
  );
  expect(await verify()).toMatchObject({
    ok: false,
    problems: [{ problem: expect.stringContaining("entry 999 is missing") }],
    signed: { problems: [expect.stringMatching(/kept:\d: the checkpoint is not one/)] },
  });
});

test("the inbox, requests, findings and pauses work through --url", async () => {
  const { bulkhead, host, url, token, asked, found } = await served(TEAM);
  const [ana, kim] = [await token("ana"), await token("kim")];
  const as = ({ secret }, ...args) =>
    bulkhead.cli([...args, "--url", url, "--config", "absent.yaml"], { env: { BULKHEAD_TOKEN: secret } });
  const [yes, no, finding] = [await asked(), await asked(), await found("shell")];
  expect((await as(ana, "pause", "shell@a/b")).stdout).toContain("shell@a/b is paused");

  const reads = [["inbox"], ["inbox", yes.id], ["findings"], ["findings", finding.id]];
  for (const args of reads) {
    const [there, here] = await Promise.all([as(kim, ...args), bulkhead.cli(args)]);
    expect(there).toEqual({ ...here, code: 0 });
  }
  expect(JSON.parse((await as(kim, "inbox", "--json")).stdout)).toMatchObject(await bulkhead.json("inbox"));

  const codes = async (...runs) => (await Promise.all(runs)).map(({ code }) => code);
  expect(
    await codes(
      as(kim, "approve", yes.id, "--digest", DIGEST),
      as(ana, "approve", yes.id, "--digest", "other"),
    ),
  ).toEqual([3, 3]);
  expect(
    await codes(
      as(ana, "approve", yes.id, "--digest", DIGEST),
      as(ana, "reject", no.id, "--reason", "No."),
      as(ana, "findings", "expect", finding.id, "--under", "/shares/notes"),
      as(ana, "resume", "shell@a/b"),
    ),
  ).toEqual([0, 0, 0, 0]);
  const { store } = host;
  expect([
    await store.run(grantOps.grant, yes.id),
    await store.run(grantOps.grant, no.id),
    await store.run(findingOps.finding, finding.id),
    await store.run(pauseOps.pauses),
  ]).toMatchObject([
    { state: "approved", by: "ana" },
    { state: "rejected", reason: "Rejected by ana: No." },
    { status: "expected", decision: { by: "ana", under: "/shares/notes" } },
    [],
  ]);
});
