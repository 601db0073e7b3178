// What a report says. It is pure. A turn's reason may describe the host, so it stays on the record.
import { z } from "zod";
import type { Statuses } from "../../contracts/forge-threads.ts";
import { isDry } from "../../core/door/dry-run.ts";
import { parseUrl, urlOf } from "../../core/policy/network/target.ts";
import type { Entry } from "../../core/types/entry.ts";
import type { Turn, TurnStatus } from "../../core/types/turn.ts";
import { parseJson, pick } from "../../lib/json.ts";
import { cut } from "../../lib/text.ts";
import type { ForgeTarget } from "../forge/target.ts";
import { inertText } from "../markdown/inert.ts";
import { homeOf } from "../markdown/links.ts";
import { hasPosted, postRoutes } from "./posted.ts";
import type { Stage } from "./message.ts";

export const MAX_REPLY_CHARACTERS = 60_000;

type Wording = [state: keyof Statuses["states"], words: string];

const WORDS: Record<TurnStatus, Wording> = {
  queued: ["open", "Queued"],
  waiting: ["open", "Waiting for a person's approval"],
  running: ["open", "Working on it"],
  succeeded: ["succeeded", "Done"],
  failed: ["failed", "Failed"],
  refused: ["failed", "Not run: the host refused it"],
  interrupted: ["failed", "Interrupted before it was done"],
  cancelled: ["stopped", "Cancelled"],
  superseded: ["stopped", "Stopped for a newer event"],
};

export interface Progress {
  target: ForgeTarget;
  turn: Turn;
  stage: Stage;
  /** From the turn's record. */
  posts: readonly Entry[];
}

const verdictSchema = z.object({ state: z.string(), description: z.string().catch("") });

function wordingOf({ turn, stage }: Progress): Wording {
  return WORDS[stage === "ended" ? turn.status : stage];
}

/** Undefined where this forge has no safe status for that stage. */
export function statusOf(progress: Progress): { state: string; description: string } | undefined {
  const { states } = progress.target.forge.threads.status;
  const [stage, words] = wordingOf(progress);
  const state = states[stage];
  if (state === undefined) return undefined;
  // The agent's verdict is set again, since a report that was late may have covered it.
  const verdict = stage === "succeeded" ? verdictOf(progress) : undefined;
  return verdict && verdict.state !== states.open ? verdict : { state, description: words };
}

function verdictOf({ target, posts }: Progress): z.output<typeof verdictSchema> | undefined {
  const { forge, statusName, subject, repoApi } = target;
  // The whole address, or the host would carry to the forge what the agent sent elsewhere.
  const own = parseUrl(`${repoApi}/statuses/${subject.commit}`);
  const isOwn = ({ method, url }: Entry["data"]): boolean =>
    method === "POST" && own.ok && url === urlOf(own.value);
  const sent = posts.flatMap(({ kind, data }) => {
    const text = kind === "action" && isOwn(data) && pick(data, "body.text");
    const body = typeof text === "string" ? parseJson(text) : undefined;
    if (!body?.ok || pick(body.value, forge.threads.status.nameKey) !== statusName) return [];
    return verdictSchema.safeParse(body.value).data ?? [];
  });
  return sent.at(-1);
}

export interface Comment {
  text: string;
  hasReply: boolean;
  isFailure: boolean;
}

export function commentOf(progress: Progress, mayReply: boolean): Comment {
  const { target, turn, posts } = progress;
  const [stage, words] = wordingOf(progress);
  const { commit, kind } = target.subject;
  const isDue = mayReply && stage === "succeeded" && !isDry(turn) && !hasPosted(posts, postRoutes(target));
  const reply = isDue ? inertReply(turn.reply?.trim() ?? "", target) : "";
  const opened = posts.flatMap(({ data }) =>
    data.opened === "pull_request" ? `Opened ${target.forge.threads.pullSign}${Number(data.number)}.` : [],
  );
  const line = [
    `${words}${kind === "pull_request" ? ` (commit \`${commit?.slice(0, 10)}\`)` : ""}.`,
    ...opened,
    stage === "failed" && `Whoever runs this bot can see why with \`bulkhead turns ${turn.id}\`.`,
  ];
  return {
    // The host's line comes first, so a reply cannot pose as it.
    text: [line.filter(Boolean).join(" "), reply].filter(Boolean).join("\n\n"),
    hasReply: reply !== "",
    isFailure: stage === "failed",
  };
}

/** Escapes make a text longer, by a share that is not known before. */
function inertReply(reply: string, { repoApi, subject }: ForgeTarget): string {
  const home = homeOf(`${repoApi}/issues/${subject.number}`);
  for (let max = MAX_REPLY_CHARACTERS; ; max = Math.floor(max / 2)) {
    const text = inertText(cut(reply, max), home);
    if (text.length <= MAX_REPLY_CHARACTERS + 1000) return text;
  }
}
