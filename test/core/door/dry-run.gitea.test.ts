// The reviewer on a real Gitea, with the real Claude Code. Only the model is scripted.
import { expect, onTestFinished, test } from "vitest";
import { REPO, startGitea } from "../../support/gitea.ts";
import { CLAUDE, project } from "../../support/project.ts";
import { shellSteps, startScriptedModel } from "../../support/scripted-model.ts";

test("a dry run of the review leaves Gitea unchanged, and shows the comment that it would have posted", async () => {
  const gitea = await startGitea();
  const comments = `${gitea.url}/api/v1${REPO}/issues/1/comments`;
  const steps = [
    "git diff bulkhead/base...HEAD",
    `curl -fsS --json '{"body":"This loop never ends."}' ${comments}`,
  ];
  const model = await startScriptedModel(shellSteps(steps, "Reviewed."));
  onTestFinished(async () => void (await Promise.all([gitea.close(), model.close()])));
  await gitea.openPullRequest("fix", { "loop.js": "for (;;);\n" });
  const state = () =>
    Promise.all(["pulls/1", "issues/1/timeline"].map((path) => gitea.api("GET", `${REPO}/${path}`)));
  const [pull, timeline] = await state();

  const made = project(
    {
      agents: {
        reviewer: { runtime: "claude", binary: CLAUDE, model: { url: model.url, key: { env: "KEY" } } },
      },
      triggers: {
        review: {
          agent: "reviewer",
          webhook: { scheme: "gitea", secret: { env: "HOOK_SECRET" } },
          secrets: { TOKEN: { env: "TOKEN" } },
          preset: {
            pull_request: {
              forge: "gitea",
              url: gitea.url,
              repo: "alice/app",
              secret: "TOKEN",
              may: ["read", "comment"],
            },
          },
        },
      },
    },
    { env: { TOKEN: gitea.botToken, KEY: "sk-made-up-model-key-0123456789" } },
  );
  made.write(
    "event.json",
    JSON.stringify({ action: "opened", pull_request: pull, repository: pull.base.repo }),
  );
  const run = ["run", "review", "--payload", "event.json"];

  const dry = await made.cli([...run, "--dry-run"]);
  expect([dry.code, dry.stdout]).toEqual([0, "Reviewed.\n"]);
  expect(dry.stderr).toMatch(new RegExp(`not sent +POST ${comments}\n +\\| body: This loop never ends.\n`));
  expect(model.requests.at(-1)!.raw).toContain("+for (;;);");
  expect(await state()).toMatchObject([{ comments: 0, updated_at: pull.updated_at }, timeline]);

  const before = model.requests.length;
  await made.cli(run);
  expect(model.requests[before]!.raw).not.toContain("This loop never ends.");
  expect(await gitea.comments(1)).toEqual(["bot: This loop never ends."]);
});
