import type { PresetRules } from "../../config/presets/allow.ts";
import type { PullRequestInput } from "../../config/presets/schema.ts";
import type { TriggerInput } from "../../config/schema/trigger.ts";
import { type Forge, FORGES, type Post } from "../../plugins/forges/forges.ts";

/** The preset's settings, with every default filled in. */
export type PullRequest = PullRequestInput & Required<Pick<PullRequestInput, "url" | "from" | "context">>;

export interface PullRequestKeys extends Pick<TriggerInput, "when" | "scope" | "checkout"> {
  prompt: string;
  allow: PresetRules;
  /** The least that a GitHub App's token needs. */
  app: { api: string; repo: string; permissions: Record<string, "read" | "write"> };
}

const DEFAULT_TASK =
  "Review the change, and post what you find. Post nothing for a commit that you have already reviewed.";

export function expandPullRequest(settings: PullRequest, task = DEFAULT_TASK): PullRequestKeys {
  const { url, repo, secret, may, bot } = settings;
  const forge = FORGES[settings.forge];
  const { event, pull } = forge;
  const api = `${forge.apiRoot(url)}/${forge.repoRoute(repo)}`;
  const reads = may.includes("read") ? forge.reads.map((route) => `${api}/${route}`) : [];
  const posts = Object.entries(forge.posts(settings.context))
    .filter(([ability]) => may.some((one) => one === ability))
    .map(([, post]) => ({ ...post, route: `${api}/${post.route}` }));
  const network = [
    ...reads.map((read) => ({
      request: `GET ${read}`,
      secret,
      query: { page: ["*"], [forge.pageSizeKey]: ["*"] },
    })),
    ...posts.map(({ route, json, max }) => ({
      request: `POST ${route}`,
      secret,
      json,
      markdown: "inert" as const,
      max,
    })),
  ];

  const isClaimed = settings.from === "claims";
  const checkout = { url: `${url}/${repo}.git`, ref: forge.ref, commit: "{{sha}}", secret };
  const confirm = {
    url: `${api}/${pull.route}`,
    expect: { [pull.sha]: "{{sha}}", state: forge.open },
    base_from: pull.base,
  };
  return {
    when: isClaimed
      ? {}
      : {
          [event.action]: forge.actions,
          [event.repo]: [repo],
          [event.state]: [forge.open],
          ...(settings.forge === "gitlab" && { object_kind: ["merge_request"] }),
          ...(bot !== undefined && { [event.sender]: { not: [bot] } }),
        },
    scope: {
      pr: { from: isClaimed ? "claims.pr" : event.pr, type: "integer", optional: false },
      sha: {
        from: isClaimed ? "claims.sha" : event.sha,
        type: "string",
        pattern: "[0-9a-f]{40}|[0-9a-f]{64}",
        optional: false,
      },
      ...(!isClaimed && { base: { from: event.base, type: "string", optional: false } }),
    },
    checkout: isClaimed ? { ...checkout, confirm } : { ...checkout, base: "{{base}}" },
    prompt: promptFor(settings, forge, task, reads, posts),
    allow: {
      tools: ["Read", "Glob", "Grep", "Bash"],
      commands: network.length > 0 ? ["curl **"] : [],
      network,
    },
    app: { api: forge.apiRoot(url), repo, permissions: permissionsFor(settings) },
  };
}

function permissionsFor({ may, from }: PullRequest): PullRequestKeys["app"]["permissions"] {
  return {
    contents: "read",
    ...((may.includes("read") || from === "claims") && { pull_requests: "read" }),
    ...((may.includes("comment") || may.includes("review")) && { pull_requests: "write" }),
    ...(may.includes("status") && { statuses: "write" }),
  };
}

/** The base branch goes by a fixed name, since its real one is an outsider's text. */
function promptFor(
  { repo, from }: PullRequest,
  { event }: Forge,
  task: string,
  reads: readonly string[],
  posts: readonly Post[],
): string {
  const howToPost = ({ purpose, route, example }: Post): string =>
    `${purpose}:\ncurl -sS -H 'Content-Type: application/json' --data-binary @- ${route} <<'JSON'\n${JSON.stringify(example)}\nJSON`;
  return [
    task.trim(),
    `This is pull request {{pr}} of ${repo}. Its commit {{sha}} is checked out in /workspace. ` +
      "`git diff bulkhead/base...HEAD` shows the change, and `git log bulkhead/base..HEAD` its commits. " +
      "If git calls a source file binary, add --text: a pull request can hide a file that way.",
    reads.length > 0 &&
      `To read it and what has been said on it:\n${reads.map((url) => `curl -sS '${url.replace("*", "REVIEW_ID")}'`).join("\n")}`,
    ...posts.map(howToPost),
    posts.length > 0
      ? "Send no token: the login is added for you. Write plain Markdown: HTML, images, mentions and links that leave this repository are shown as text. Only what you post is seen on the pull request."
      : "You cannot post. Give your findings as your reply.",
    from === "claims"
      ? "The report of its CI job:\n{{payload.payload}}"
      : `Its title:\n{{payload.${event.title}}}\nIts description:\n{{payload.${event.body}}}`,
  ]
    .filter(Boolean)
    .join("\n\n");
}
