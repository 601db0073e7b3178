import { expect, onTestFinished, test } from "vitest";
import { grantOps } from "../../../src/engine/grants/sql.ts";
import { inboxOps } from "../../../src/oversight/inbox/sql.ts";
import { nextRequest } from "../../support/exo.ts";
import { REPO, startGitea } from "../../support/gitea.ts";
import { project, until } from "../../support/project.ts";

test(
  "a merge happens only after approval, only once, and only with the body that was approved",
  { timeout: 180_000 },
  async () => {
    const gitea = await startGitea();
    onTestFinished(() => gitea.close());
    const { number } = await gitea.openPullRequest("greet", { "greet.js": "hello\n" });
    const pull = () => gitea.api("GET", `${REPO}/pulls/${number}`);
    await until(async () => (await pull()).mergeable, "Gitea to check the pull request");

    const url = `${gitea.url}/api/v1${REPO}/pulls/${number}/merge`;
    const allow = {
      commands: ["curl **"],
      network: [{ request: `POST ${url}`, secret: "FORGE_TOKEN", ask: true }],
    };
    const bulkhead = project(
      { triggers: { merge: { agent: "shell", secrets: { FORGE_TOKEN: { env: "TOKEN" } }, allow } } },
      { env: { TOKEN: gitea.botToken } },
    );
    const body = (title: string) => JSON.stringify({ Do: "squash", MergeTitleField: title });
    const merge = (title: string) =>
      `curl -s -o /dev/null -w '${title} %{http_code}\\n' -H 'Content-Type: application/json' -d '${body(title)}' ${url}`;
    const running = bulkhead.sh(
      "merge",
      `${merge("Changed")} & ${merge("Agreed")}; ${merge("Agreed")}; wait`,
    );

    const { store } = await bulkhead.host();
    await until(async () => (await store.run(inboxOps.inbox, { limit: 9 })).length === 2, "both requests");
    const items = await bulkhead.json("inbox");
    const [agreed, changed] = ["Agreed", "Changed"].map((title) =>
      items.find(({ details }) => details.body.text === body(title)),
    );
    expect((await bulkhead.cli(["approve", changed.id, "--digest", agreed.digest])).code).toBe(3);
    expect((await pull()).merged).toBe(false);

    expect(await bulkhead.cli(["approve", agreed.id, "--digest", agreed.digest])).toMatchObject({
      code: 0,
      stdout: expect.stringContaining(body("Agreed")),
    });
    await until(async () => (await pull()).merged, "the merge");
    await store.run(grantOps.reject, { id: changed.id, by: "ada" });
    const repeat = await nextRequest(bulkhead);
    expect(repeat.id).not.toBe(agreed.id);
    await store.run(grantOps.reject, { id: repeat.id, by: "ada" });

    const { stdout, entries } = await running;
    expect(stdout.trim().split("\n").sort()).toEqual(["Agreed 200", "Agreed 403", "Changed 403"]);
    expect(entries.filter(({ kind }) => kind === "response")).toHaveLength(1);
    const commits = await gitea.api("GET", `${REPO}/commits?sha=main`);
    expect(commits.map(({ commit }) => commit.message.split("\n")[0])).toEqual(["Agreed", "Initial commit"]);
    expect(bulkhead.dataBytes()).not.toContain(gitea.botToken);
  },
);
