// What differs between the forges. Routes are relative to the repository's API address.
import type { Ability, PullRequestInput } from "../../config/presets/schema.ts";
import type { ShapeInput } from "../../core/policy/shape.ts";

export interface Post {
  route: string;
  json: Record<string, ShapeInput>;
  max: number;
  /** For the prompt. */
  purpose: string;
  example: object;
}

export interface Forge {
  defaultUrl?: string;
  apiRoot(url: string): string;
  repoRoute(repo: string): string;
  ref: string;
  /** Paths in the webhook's payload. */
  event: Record<"action" | "repo" | "sender" | "state" | "pr" | "sha" | "base" | "title" | "body", string>;
  /** None that a comment, a review or a status causes, so a turn cannot start the next. */
  actions: string[];
  open: string;
  /** The pull request's route, and paths in its answer. */
  pull: { route: string; sha: string; base: string };
  reads: string[];
  pageSizeKey: string;
  posts(context: string): Record<Exclude<Ability, "read">, Post>;
}

const comment = (route: string): Post => ({
  route,
  json: { body: "*" },
  max: 3,
  purpose: "To post a comment",
  example: { body: "Your text, in Markdown." },
});

const status = (nameKey: string, context: string, states: string[]): Post => ({
  route: "statuses/{{sha}}",
  json: { state: states, [nameKey]: context, description: "*" },
  max: 3,
  purpose: `To set the commit's status (${states.join(", ")})`,
  example: { state: states[0], [nameKey]: context, description: "One short line." },
});

/** GitHub's API, which Gitea's follows but for how a review names a line. */
const hubPosts =
  (line: object): Forge["posts"] =>
  (context) => ({
    comment: comment("issues/{{pr}}/comments"),
    review: {
      route: "pulls/{{pr}}/reviews",
      // With no event the review would stay pending, for whoever next uses the account to submit.
      json: { event: "COMMENT", commit_id: "{{sha}}", body: "*", comments: "*" },
      max: 2,
      purpose: "To post a review, with any remarks on lines of the diff (numbered as in the new file)",
      example: {
        event: "COMMENT",
        commit_id: "{{sha}}",
        body: "Your summary.",
        comments: [{ path: "src/file.js", ...line, body: "Your remark." }],
      },
    },
    status: status("context", context, ["success", "failure", "error", "pending"]),
  });

const HUB = {
  repoRoute: (repo: string) => `repos/${repo}`,
  ref: "refs/pull/{{pr}}/head",
  event: {
    action: "action",
    repo: "repository.full_name",
    sender: "sender.login",
    state: "pull_request.state",
    pr: "pull_request.number",
    sha: "pull_request.head.sha",
    base: "pull_request.base.ref",
    title: "pull_request.title",
    body: "pull_request.body",
  },
  open: "open",
  pull: { route: "pulls/{{pr}}", sha: "head.sha", base: "base.ref" },
};
// Each is named: Gitea reads pulls/A/B as the pull request from branch B into branch A.
const HUB_READS = ["pulls/{{pr}}", "pulls/{{pr}}/files", "pulls/{{pr}}/reviews", "issues/{{pr}}/comments"];

const github: Forge = {
  ...HUB,
  defaultUrl: "https://github.com",
  apiRoot: (url) =>
    /^https:\/\/(github\.com|[\w-]+\.ghe\.com)$/i.test(url) ? url.replace("//", "//api.") : `${url}/api/v3`,
  actions: ["opened", "reopened", "synchronize"],
  reads: [...HUB_READS, "pulls/{{pr}}/comments"],
  pageSizeKey: "per_page",
  posts: hubPosts({ line: 1, side: "RIGHT" }),
};

const gitea: Forge = {
  ...HUB,
  apiRoot: (url) => `${url}/api/v1`,
  actions: ["opened", "reopened", "synchronized"],
  reads: [...HUB_READS, "pulls/{{pr}}/reviews/*/comments"],
  pageSizeKey: "limit",
  posts: hubPosts({ new_position: 1 }),
};

const gitlab: Forge = {
  defaultUrl: "https://gitlab.com",
  apiRoot: (url) => `${url}/api/v4`,
  repoRoute: (repo) => `projects/${encodeURIComponent(repo)}`,
  ref: "refs/merge-requests/{{pr}}/head",
  event: {
    action: "object_attributes.action",
    repo: "project.path_with_namespace",
    sender: "user.username",
    state: "object_attributes.state",
    pr: "object_attributes.iid",
    sha: "object_attributes.last_commit.id",
    base: "object_attributes.target_branch",
    title: "object_attributes.title",
    body: "object_attributes.description",
  },
  actions: ["open", "reopen", "update"],
  open: "opened",
  pull: { route: "merge_requests/{{pr}}", sha: "sha", base: "target_branch" },
  reads: ["", "/diffs", "/notes", "/discussions"].map((rest) => `merge_requests/{{pr}}${rest}`),
  pageSizeKey: "per_page",
  posts: (context) => ({
    comment: comment("merge_requests/{{pr}}/notes"),
    review: {
      route: "merge_requests/{{pr}}/discussions",
      json: { body: "*", position: "*" },
      max: 20,
      purpose:
        "To start a thread on an added line (BASE is what `git merge-base bulkhead/base HEAD` prints, " +
        "and START what `git rev-parse bulkhead/base` prints; leave out `position` for a general thread)",
      example: {
        body: "Your remark.",
        position: {
          position_type: "text",
          base_sha: "BASE",
          start_sha: "START",
          head_sha: "{{sha}}",
          old_path: "src/file.js",
          new_path: "src/file.js",
          new_line: 1,
        },
      },
    },
    // A status can make a pipeline of its own, and a green one would satisfy "Pipelines must succeed".
    status: status("name", context, ["failed"]),
  }),
};

export const FORGES: Record<PullRequestInput["forge"], Forge> = { github, gitea, forgejo: gitea, gitlab };
