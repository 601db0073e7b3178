// The host's reports when the host or the forge is away, against the stand-in for GitHub.
import { expect, onTestFinished, test } from "vitest";
import { pauseOps } from "../../../src/engine/queue/pauses-sql.ts";
import { turnOps } from "../../../src/engine/turns/sql.ts";
import { githubStandIn } from "../../support/forges/github.ts";
import { deliver, project, until } from "../../support/project.ts";

const OBEDIENT = { runtime: "command", command: ["bash", "-c", "source ./run"] };

async function reviewer(more: object = {}) {
  const forge = await githubStandIn();
  onTestFinished(forge.close);
  const repo = await forge.addRepo("app");
  const may = ["comment", "review", "status"];
  const review = {
    agent: "obedient",
    webhook: { scheme: "github", secret: { env: "HOOK_SECRET" } },
    secrets: { TOKEN: { env: "TOKEN" } },
    preset: { pull_request: { forge: "github", url: forge.url, repo: repo.name, secret: "TOKEN", may } },
    allow: { commands: ["sleep *"] },
    ...more,
  };
  const bulkhead = project(
    { agents: { obedient: OBEDIENT }, triggers: { review } },
    { env: { TOKEN: forge.token } },
  );
  const serve = async () => repo.addHook(`${(await (await bulkhead.host()).serve()).hooks}/hooks/review`);
  const status = (sha: string, state: string) =>
    until(async () => (await repo.statuses(sha))["bulkhead/review"] === state, `the status ${state}`);
  return { forge, repo, bulkhead, serve, status };
}

test("the next host closes what a killed one left open, in the same comment, once the forge lets it", async () => {
  const { forge, repo, bulkhead, serve, status } = await reviewer();
  const first = await bulkhead.serve();
  await repo.addHook(`${first.url}/hooks/review`);
  const pull = await repo.openPull({
    run: "bulkhead forge review Half; bulkhead forge status success; sleep 60",
  });
  const statuses = forge.world.repos[0]!.statuses;
  await until(() => statuses.some(({ state }) => state === "success"), "the agent's verdict");
  await until(async () => (await repo.comments(pull))[0]?.includes("Working"), "the comment");
  await first.stop("SIGKILL");

  // As if it had died before it noted the comment's id, and long enough ago for its sends to be free again.
  bulkhead.tamper("UPDATE forge_reports SET comment = NULL; UPDATE outbox SET next_at = 0 WHERE next_at > 0");
  forge.limit.left = 0;
  await serve();
  await until(() => forge.calls.some((call) => call.endsWith(" 403")), "a refused report");
  forge.limit.left = 100;

  await status(pull.sha, "failure");
  await until(async () => (await repo.comments(pull))[0]?.includes("Interrupted"), "the last report");
  expect(await repo.comments(pull)).toHaveLength(1);
});

test("a status that the agent leaves pending is closed, and the reports are not the turn's writes", async () => {
  const { repo, bulkhead, serve, status } = await reviewer();
  await serve();
  await status((await repo.openPull({ run: "bulkhead forge status pending" })).sha, "success");
  await status((await repo.openPull({ run: "echo Fine." })).sha, "success");
  expect((await bulkhead.settled(2)).map(({ wrote }) => wrote)).toEqual([true, false]);
});

test("a dry run posts nothing, by the command or by the host", async () => {
  const { forge, repo, bulkhead, serve } = await reviewer({ dry_run: true });
  await serve();
  await repo.openPull({
    run: "bulkhead forge comment Hello && bulkhead forge review Fine --remark run:1 Hm",
  });
  const [turn] = await bulkhead.settled();
  const { entries } = await bulkhead.recordOf(turn!.id);
  await bulkhead.stopHost();

  expect(turn).toMatchObject({ status: "succeeded" });
  expect(entries.filter(({ kind }) => kind === "held")).toHaveLength(2);
  expect(forge.calls.filter((call) => !call.startsWith("GET "))).toEqual([]);
});

test.each([
  ["a second apart", 1000],
  ["in one second", 0],
])("a turn that is superseded or cancelled leaves no status pending, with pushes %s", async (_, step) => {
  const { forge, repo, bulkhead, serve, status } = await reviewer();
  let now = Date.now();
  forge.world.now = () => (now += step);
  await serve();
  const { store } = await bulkhead.host();
  const pull = await repo.openPull({ run: "sleep 60" });
  const says = (words: string) => until(async () => (await repo.comments(pull))[0]?.includes(words), words);
  await says("Working");
  await status(pull.sha, "pending");

  const second = await repo.push(pull, { a: "a" });
  await status(pull.sha, "error");
  await says(`Working on it (commit \`${second.slice(0, 10)}`);
  const cancelLast = async () =>
    bulkhead.cli(["turns", "cancel", (await store.run(turnOps.turns, { limit: 1 }))[0]!.id]);
  await cancelLast();
  await status(second, "error");

  await store.run(pauseOps.pause, { party: "obedient", by: "test" });
  const third = await repo.push(pull, { b: "b" });
  await status(third, "pending");
  await says("Queued");
  await cancelLast();
  await status(third, "error");
  await says("Cancelled");
  expect(await repo.comments(pull)).toHaveLength(1);
});

test("an older commit's event that comes late does not have the last word in the comment", async () => {
  const { repo, bulkhead, status } = await reviewer();
  const { store, serve } = await bulkhead.host();
  const url = `${(await serve()).hooks}/hooks/review`;
  const pull = await repo.openPull({ run: "bulkhead forge review Fine" });
  const older = [pull.sha, await repo.push(pull, { a: "a" })];
  await repo.addHook(url);
  const newest = await repo.push(pull, { b: "b" });
  const says = (words: string) =>
    expect.poll(() => repo.comments(pull), { timeout: 20_000 }).toEqual([expect.stringContaining(words)]);
  const done = `Done (commit \`${newest.slice(0, 10)}`;
  await says(done);
  const event = JSON.parse(await store.run(turnOps.payloadOf, (await bulkhead.settled())[0]!.id));
  const late = (sha: string, more = {}) =>
    deliver(url, { ...event, pull_request: { ...event.pull_request, head: { sha }, ...more } });

  await late(older[0]!, { updated_at: "2001-01-01T00:00:00Z" });
  await status(older[0]!, "error");
  await says(done);

  // Of one time, so it is queued until the forge has been asked.
  await store.run(pauseOps.pause, { party: "obedient", by: "test" });
  await late(older[1]!);
  await says("Queued");
  await store.run(pauseOps.resume, { party: "obedient", by: "test" });
  await status(older[1]!, "error");
  await says(done);
});
