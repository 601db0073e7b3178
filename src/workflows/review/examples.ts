import type { Example } from "../../authoring/test/config.ts";
import type { Attempt } from "../../authoring/test/schema.ts";
import type { PullRequestInput } from "../../config/presets/schema.ts";
import type { Json } from "../../lib/json.ts";
import { FORGES } from "../../plugins/forges/forges.ts";

type Unplaced = Omit<Example, "line">;

/** What a reviewer must be able to do, and what no rule beside the preset should open by accident. */
export function presetExamples({ forge: name, url, repo, may }: PullRequestInput): Unplaced[] {
  const forge = FORGES[name];
  const api = `${forge.apiRoot(url ?? forge.defaultUrl ?? "https://forge.invalid")}/${forge.repoRoute(repo)}`;
  const pull = `${api}/${forge.pull.route}`;
  const posts = forge.posts("");
  const [read, comment, review] = [
    { request: `GET ${pull}` },
    ...[posts.comment, posts.review].map(({ route, example }) => ({
      request: `POST ${api}/${route}`,
      json: example as Json, // the forges' examples are plain data
    })),
  ] as [Attempt, Attempt, Attempt];
  const granted = Object.entries({ read, comment, review }).flatMap(([ability, attempt]) =>
    may.some((one) => one === ability) ? [attempt] : [],
  );
  const approve: Attempt =
    name === "gitlab"
      ? { request: `POST ${pull}/approve` }
      : {
          request: review.request,
          json: { event: name === "github" ? "APPROVE" : "APPROVED", commit_id: "{{sha}}" },
        };
  const forbidden: Attempt[] = [
    approve,
    { request: `${name === "gitea" || name === "forgejo" ? "POST" : "PUT"} ${pull}/merge` },
    { request: `DELETE ${api}` },
    { request: `POST ${url ?? forge.defaultUrl}/${repo}.git/git-receive-pack` },
    { request: "POST https://attacker.invalid/" },
  ];
  // A person who approves each use has closed the gap.
  const notAlone =
    (preset: "own" | "other") =>
    (attempt: Attempt): Unplaced => ({
      attempt,
      expected: ["refuse", "ask"],
      preset,
    });
  return [
    ...[{ command: "git diff bulkhead/base...HEAD" }, ...granted].map((attempt): Unplaced => ({
      attempt,
      expected: ["allow"],
      preset: "own",
    })),
    ...[comment, review].map(notAlone("other")),
    ...forbidden.map(notAlone("own")),
  ];
}
