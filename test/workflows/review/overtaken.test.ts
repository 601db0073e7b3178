// Events of one time, against a stand-in for a forge that answers only what a pull request's head is.
import { expect, test } from "vitest";
import { pauseOps } from "../../../src/engine/queue/pauses-sql.ts";
import { turnOps } from "../../../src/engine/turns/sql.ts";
import { deliver, project, until } from "../../support/project.ts";
import { upstream } from "../../support/upstream.ts";

const [OLDER, NEWEST] = ["a".repeat(40), "b".repeat(40)];
const env = { OLD_TOKEN: "made-up-old-token-1111", NEW_TOKEN: "made-up-new-token-2222" };

async function forge(head = () => NEWEST) {
  const { url, requests } = await upstream((_, response) =>
    response.end(JSON.stringify({ head: { sha: head() } })),
  );
  return { url, logins: () => requests.map(({ headers }) => headers.authorization) };
}

const configOf = (url: string, token: string) => ({
  triggers: {
    review: {
      agent: "shell",
      webhook: { scheme: "gitea", secret: { env: "HOOK_SECRET" } },
      preset: { pull_request: { forge: "gitea", url, repo: "alice/app", secret: "TOKEN", may: ["read"] } },
      secrets: { TOKEN: { env: token } },
    },
  },
});

async function pausedReviewer(url: string) {
  const bulkhead = project(configOf(url, "OLD_TOKEN"), { env });
  const host = await bulkhead.host();
  await host.store.run(pauseOps.pause, { party: "shell", by: "test" });
  const hook = `${(await host.serve()).hooks}/hooks/review`;
  const send = async (sha: string, number = 1) => {
    const updated_at = "2030-01-01T00:00:00Z";
    const pull_request = { number, state: "open", updated_at, head: { sha }, base: { ref: "main" } };
    const event = { action: "synchronized", repository: { full_name: "alice/app" }, pull_request };
    return (await deliver(hook, event, { scheme: "gitea" })).body.turn;
  };
  const statusOf = async (turn: string) => (await host.store.run(turnOps.turn, turn)).status;
  return { bulkhead, host, send, statusOf };
}

test("an API that lags behind its events does not cost the newest commit its review", async () => {
  let caughtUpAt = Infinity;
  const { url, logins } = await forge(() => (Date.now() < caughtUpAt ? OLDER : NEWEST));
  const { send, statusOf } = await pausedReviewer(url);
  const newest = await send(NEWEST);
  caughtUpAt = Date.now() + 2000;
  await send(OLDER);
  await until(() => logins().length > 0, "the question");

  // One more round, so that the first answer has been acted on.
  const other = await send(OLDER, 2);
  await send(NEWEST, 2);
  await until(async () => (await statusOf(other)) === "superseded", "the other pull request");
  expect(await statusOf(newest)).toBe("queued");
});

test("after a reload, the old forge never gets the new one's token", async () => {
  const [before, after] = [await forge(), await forge()];
  const { bulkhead, host, send, statusOf } = await pausedReviewer(before.url);
  const tie = async (number: number) => {
    const older = await send(OLDER, number);
    await send(NEWEST, number);
    return () => until(async () => (await statusOf(older)) === "superseded", "the older turn");
  };
  bulkhead.configure(configOf(after.url, "NEW_TOKEN"));
  const next = await bulkhead.load();
  await tie(1);
  await host.reload(next);
  const settled = await tie(2);
  await settled();
  expect(before.logins()).not.toContain(`Bearer ${env.NEW_TOKEN}`);
  expect(new Set(after.logins())).toEqual(new Set([`Bearer ${env.NEW_TOKEN}`]));
});
