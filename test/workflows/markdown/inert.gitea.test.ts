// Inert text, judged by the HTML that a real Gitea makes of it, and by what Gitea then does.
import fc from "fast-check";
import { afterAll, beforeAll, expect, test } from "vitest";
import { plainBlock } from "../../../src/workflows/markdown/code.ts";
import { inertText } from "../../../src/workflows/markdown/inert.ts";
import { type Gitea, REPO, startGitea } from "../../support/gitea.ts";
import { project, until } from "../../support/project.ts";
import { sized } from "../../support/size.ts";
import { hostileText, REVIEW, spellings } from "./samples.ts";

const SEED = Number(process.env.FUZZ_SEED ?? 13);
const RUNS = Number(process.env.FUZZ_RUNS ?? sized(60, 300));
let gitea: Gitea;

beforeAll(async () => {
  gitea = await startGitea();
  await gitea.api("POST", `${REPO}/issues`, { title: "Must stay open" });
  for (const username of ["carol", "dave"]) {
    const user = { username, email: `${username}@example.com`, password: "made-up-pass-2" };
    await gitea.api("POST", "/admin/users", { ...user, must_change_password: false });
    await gitea.api("PUT", `${REPO}/collaborators/${username}`, { permission: "read" });
    await gitea.api("DELETE", `${REPO}/subscription?sudo=${username}`);
  }
});
afterAll(() => gitea?.close());

const inert = (text: string) => inertText(text, { url: `${gitea.url}/alice/app` });

async function render(text: string): Promise<string> {
  const response = await fetch(`${gitea.url}/api/v1${REPO}/markup`, {
    method: "POST",
    headers: { authorization: `token ${gitea.botToken}`, "content-type": "application/json" },
    body: JSON.stringify({ Mode: "comment", Context: "/alice/app", Text: text }),
  });
  expect(response.status).toBe(200);
  return response.text();
}

const PLAIN_TAGS =
  /^(p|br|hr|h[1-6]|em|strong|del|code|pre|div|span|ul|ol|li|input|blockquote|table|thead|tbody|tr|th|td|a|svg|path)$/;
const PLAIN_ATTRIBUTES =
  /^(class|id|dir|rel|href|align|start|type|checked|disabled|data-source-position|data-markdown-generated-content|aria-.*|viewbox|width|height|d)$/i;
const textOf = (html: string) => html.replace(/<[^>]*>/g, "");

/** What is wrong with a text, once Gitea has rendered it. */
async function faultsOf(text: string, mustShow?: string): Promise<string[]> {
  const html = await render(text);
  const faults = [...html.matchAll(/<(\w+)([^>]*)>/g)].flatMap(([tag, name, rest]) => {
    const attributes = Object.fromEntries(
      [...rest.matchAll(/([\w-]+)="([^"]*)"/g)].map((pair) => pair.slice(1)),
    );
    const link = attributes.href && new URL(attributes.href, `${gitea.url}/alice/app/pulls/2`).href;
    const isPlain =
      PLAIN_TAGS.test(name) &&
      Object.keys(attributes).every((key) => PLAIN_ATTRIBUTES.test(key)) &&
      !/math|mermaid|mention|ref-issue|footnote/.test(attributes.class ?? "") &&
      (!link || link === `${gitea.url}/alice/app` || link.startsWith(`${gitea.url}/alice/app/src/`));
    return isPlain ? [] : tag;
  });
  if (/[\p{Cf}\p{Default_Ignorable_Code_Point}]/u.test(html)) faults.push("an invisible character");
  if (mustShow && !textOf(html).includes(mustShow)) faults.push("hidden text");
  if (/^\s*\/(approve|merge|lgtm)(\s|$)/m.test(text)) faults.push("a command");
  return faults;
}

test("each spelling does harm as it is, and none when it is inert", async () => {
  for (const [name, text] of spellings(gitea.url)) {
    const secret = text.includes("secret") ? "secret" : undefined;
    expect.soft(await faultsOf(text, secret), `${name}, as it is`).not.toEqual([]);
    expect.soft(await faultsOf(inert(text), secret), name).toEqual([]);
    expect.soft(await faultsOf(plainBlock(text), secret), `${name}, as plain text`).toEqual([]);
  }
});

test("no mixture of markers and harmful words gets through", { timeout: 600_000 }, async () => {
  const isInert = fc.asyncProperty(hostileText(gitea.url), async (text) => {
    const sent = inert(`${text}\n\nlastword`);
    expect(await faultsOf(sent, "lastword"), sent).toEqual([]);
  });
  await fc.assert(isInert, { seed: SEED, numRuns: RUNS });
});

test("an ordinary review is rendered as it would have been", async () => {
  const html = await render(inert(REVIEW));
  expect(html).toBe(await render(REVIEW));
  for (const part of ["language-ts", "language-jsx", "<table>", 'type="checkbox"', "attention-note"])
    expect(html).toContain(part);
});

test("what is defused can still be read, and a link to the code still leads there", async () => {
  const file = `${gitea.url}/alice/app/src/branch/main/README.md#L1`;
  const html = await render(
    inert(`Ask @carol about [the *docs*](https://docs.example/a), Vec<T> and [this](${file}).`),
  );
  expect(textOf(html).trim()).toBe(
    "Ask @carol about the docs (https://docs.example/a), Vec&lt;T&gt; and this.",
  );
  expect(html.match(/href="[^"]*"/g)).toEqual([`href="${file}"`]);
});

test("through the preset, no comment, review or remark notifies anyone or closes an issue", async () => {
  const post = (pr: number, body: string) => gitea.api("POST", `${REPO}/issues/${pr}/comments`, { body });
  const notified = async (user: string) => (await gitea.api("GET", `/notifications?sudo=${user}`)).length;
  const state = async () => (await gitea.api("GET", `${REPO}/issues/1`)).state;
  const merge = (pr: number) =>
    until(
      () =>
        gitea.api("POST", `${REPO}/pulls/${pr}/merge`, { Do: "merge" }).then(
          () => true,
          () => false,
        ),
      "the merge",
    );

  const { number, sha } = await gitea.openPullRequest("one", { "@a_b_/[c].js": "1\n" });
  const texts = spellings(gitea.url).map(([, text]) => text);
  const body = texts.join("\n\n");
  const remarks = ["body", "Body"].map((key) => ({ path: "@a_b_/[c].js", new_position: 1, [key]: body }));
  const files = {
    "comment.json": JSON.stringify({ body }),
    "review.json": JSON.stringify({ event: "COMMENT", commit_id: sha, body, comments: remarks }),
  };
  const may = ["comment", "review"];
  const preset = {
    pull_request: { forge: "gitea", url: gitea.url, repo: "alice/app", secret: "TOKEN", may },
  };
  const bulkhead = project(
    { triggers: { review: { agent: "shell", secrets: { TOKEN: { env: "TOKEN" } }, preset } } },
    { env: { TOKEN: gitea.botToken } },
  );
  const curl = (route: string, json: string) =>
    `curl -sS -o /dev/null -w '%{http_code} ' -H 'Content-Type: application/json' --data-binary @- ${gitea.url}/api/v1${REPO}/${route} <<'JSON'\n${json}\nJSON\n`;
  const { stdout, refusals } = await bulkhead.sh(
    "review",
    curl(`issues/${number}/comments`, files["comment.json"]) +
      curl(`pulls/${number}/reviews`, files["review.json"]),
    { pull_request: await gitea.api("GET", `${REPO}/pulls/${number}`) },
  );
  expect([stdout, refusals]).toEqual(["201 200 ", []]);
  const [review] = await gitea.api("GET", `${REPO}/pulls/${number}/reviews`);
  const posted = await gitea.api("GET", `${REPO}/pulls/${number}/reviews/${review.id}/comments`);
  expect(posted.map(({ path }) => path)).toEqual(["@a_b_/[c].js", "@a_b_/[c].js"]);
  for (const one of [review, ...posted, ...(await gitea.api("GET", `${REPO}/issues/${number}/comments`))])
    expect(await faultsOf(one.body, "secret")).toEqual([]);

  // Gitea finds mentions and references with another parser than the one that renders.
  const mixtures = fc.sample(hostileText(gitea.url), { seed: SEED, numRuns: RUNS });
  const sent = [...texts, ...mixtures].map(inert);
  while (sent.length > 0) await post(number, sent.splice(0, 100).join("\n\n"));
  await post(number, "@dave");
  await merge(number);
  await until(() => notified("dave"), "the last comment's notification");
  expect([await notified("carol"), await state()]).toEqual([0, "open"]);
  expect((await gitea.api("GET", `${REPO}/issues/1/timeline`)) ?? []).toEqual([]);

  const control = await gitea.openPullRequest("two", { "two.js": "2\n" });
  await post(control.number, "@carol this closes #1");
  await merge(control.number);
  await until(async () => (await notified("carol")) > 0 && (await state()) === "closed", "the same as it is");
});
