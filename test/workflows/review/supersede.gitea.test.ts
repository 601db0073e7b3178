import { afterAll, beforeAll, expect, test } from "vitest";
import { pauseOps } from "../../../src/engine/queue/pauses-sql.ts";
import { turnOps } from "../../../src/engine/turns/sql.ts";
import { inboxOps } from "../../../src/oversight/inbox/sql.ts";
import { type Gitea, REPO, startGitea } from "../../support/gitea.ts";
import { deliver, HOOK_SECRET, project, until } from "../../support/project.ts";

let gitea: Gitea;
beforeAll(async () => void (gitea = await startGitea()));
afterAll(() => gitea.close());

/** A paused reviewer. By default, it replies with the commit which it has checked out. */
async function reviewer(command = ["git", "rev-parse", "HEAD"], allow = {}) {
  const preset = { pull_request: { forge: "gitea", url: gitea.url, repo: "alice/app", secret: "TOKEN" } };
  const webhook = { scheme: "gitea", secret: { env: "HOOK_SECRET" } };
  const bulkhead = project(
    {
      agents: { shell: { runtime: "command", command } },
      triggers: { review: { agent: "shell", webhook, preset, allow, secrets: { TOKEN: { env: "TOKEN" } } } },
    },
    { env: { TOKEN: gitea.botToken } },
  );
  const { store, serve, config } = await bulkhead.host();
  const url = `${(await serve()).hooks}/hooks/review`;
  await store.run(pauseOps.pause, { party: "shell", by: "test" });
  const resume = () => store.run(pauseOps.resume, { party: "shell", by: "test" });
  const reviewed = async (count: number) => {
    const turns = await bulkhead.settled(count);
    expect(await store.run(inboxOps.inbox, { limit: 9 })).toEqual([]);
    return turns.filter(({ status }) => status !== "superseded").map(({ reply }) => reply?.trim());
  };
  const entriesOf = async (turn: string) => (await bulkhead.recordOf(turn)).entries;
  return { url, store, resume, reviewed, entriesOf, trigger: config.triggers.get("review")! };
}

test("four quick pushes give one review, of the newest commit", async () => {
  const { url, store, resume, reviewed, trigger } = await reviewer();
  const hook = await gitea.addHook(url, HOOK_SECRET);
  let { sha } = await gitea.openPullRequest("quick", { "0": "0" });
  const admitted = () =>
    until(async () => {
      const turns = await store.run(turnOps.turns, { limit: 9 });
      return turns.some(({ scope }) => scope.sha === sha) ? turns : undefined;
    }, "the push's event");
  for (const name of ["1", "2", "3"]) {
    await admitted();
    sha = await gitea.commit("quick", { [name]: name });
  }
  const turns = await admitted();
  await resume();
  expect(await reviewed(4)).toEqual([sha]);
  expect(JSON.parse(await store.run(turnOps.payloadOf, turns[0].id))).toHaveProperty(trigger.sender!, 1);
  await gitea.api("DELETE", `${REPO}/hooks/${hook}`);
});

test("of events with one time, the forge says which commit is the newest, in whatever order they came", async () => {
  const { url, resume, reviewed } = await reviewer();
  const { number, sha: first } = await gitea.openPullRequest("tied", { a: "a" });
  const newest = await gitea.commit("tied", { b: "b" });
  const pull = await gitea.api("GET", `${REPO}/pulls/${number}`);
  const forcedAway = "f".repeat(40);
  for (const sha of [forcedAway, newest, first]) {
    const event = {
      action: "synchronized",
      repository: pull.base.repo,
      pull_request: { ...pull, head: { sha } },
    };
    expect((await deliver(url, event, { scheme: "gitea" })).body).toEqual({
      status: "accepted",
      turn: expect.any(String),
    });
  }
  await resume();
  expect(await reviewed(3)).toEqual([newest]);
});

test("a running review is stopped by the newest commit's event of the same time, and not by an older one's", async () => {
  const slow = "git rev-parse HEAD; [ -e b ] || exec sleep 600";
  const { url, store, resume, reviewed, entriesOf } = await reviewer(["bash", "-c", slow], {
    commands: ["sleep *"],
  });
  const { number, sha: first } = await gitea.openPullRequest("running", { a: "a" });
  const pull = await gitea.api("GET", `${REPO}/pulls/${number}`);
  const send = async (sha: string) => {
    const pull_request = { ...pull, head: { sha } };
    const event = { action: "synchronized", repository: pull.base.repo, pull_request };
    return (await deliver(url, event, { scheme: "gitea" })).body.turn;
  };
  const running = await send(first);
  await resume();
  const sleeps = async () => (await entriesOf(running)).some(({ summary }) => summary.includes("sleep 600"));
  await until(sleeps, "the first review");

  await send("f".repeat(40));
  const newest = await gitea.commit("running", { b: "b" });
  await until(async () => (await gitea.api("GET", `${REPO}/pulls/${number}`)).head.sha === newest, "Gitea");
  const newer = await send(newest);
  expect(await reviewed(3)).toEqual([newest]);
  expect((await store.run(turnOps.turn, running)).reason).toContain(newer);
});
