import type { ForgeAnswer, ForgeClient } from "../../contracts/forge.ts";
import type { HostClient } from "../../core/types/http.ts";
import type { Trigger } from "../../core/types/trigger.ts";
import { hasEnded } from "../../core/types/turn.ts";
import { randomHex } from "../../lib/ids.ts";
import { type Json, pick, scalarText } from "../../lib/json.ts";
import { fail, type Failure } from "../../lib/result.ts";
import type { Store } from "../../store/store.ts";
import { forgeClient } from "../forge/client.ts";
import { faultOf, forgeReader, isSuccess } from "../forge/reader.ts";
import { setStatus } from "../forge/status.ts";
import { forgeTarget } from "../forge/target.ts";
import { messageSchema } from "./message.ts";
import { mayReply } from "./report.ts";
import { reportOps } from "./sql.ts";
import { commentOf, type Progress, statusOf } from "./words.ts";

export interface SendIo {
  readonly config: { triggers: ReadonlyMap<string, Trigger> };
  store: Store;
  http: HostClient;
  forgeLogin: (trigger: Trigger) => Promise<string>;
}

/** Throws to be tried again. */
export async function sendReport(io: SendIo, body: Json, signal: AbortSignal): Promise<Failure | undefined> {
  const { turn: id, place, stage } = messageSchema.parse(body);
  const { turn, posts } = await io.store.run(reportOps.turn, id);
  // The report of its end is next in line.
  if (stage !== "ended" && hasEnded(turn.status)) return undefined;
  const trigger = io.config.triggers.get(turn.trigger);
  const target = trigger && forgeTarget(trigger, turn.scope);
  if (!trigger || !target) return fail(`The config no longer binds "${turn.trigger}" to this repository.`);

  const { api, repoApi } = target;
  const client = forgeClient({ api, repoApi, http: io.http, login: () => io.forgeLogin(trigger), signal });
  const progress = { target, turn, stage, posts };
  const status = place === "status" ? statusOf(progress) : undefined;
  const answer =
    place === "comment"
      ? await putComment(io.store, client, progress, mayReply(trigger))
      : status && (await setStatus(client, target, status));
  if (!answer || isSuccess(answer)) return undefined;
  // A token that has run out can be replaced, and then the turn's end is still told.
  if (answer.status === 401) throw new Error(faultOf(answer));
  return fail(`${faultOf(answer)} Check that the token may write a ${place} there.`);
}

async function putComment(
  store: Store,
  client: ForgeClient,
  progress: Progress,
  withReply: boolean,
): Promise<ForgeAnswer | undefined> {
  const { forge, subject } = progress.target;
  const turn = progress.turn.id;
  const row = await store.run(reportOps.comment, turn);
  if (!row || subject.kind === "repository") return undefined;
  const { text, hasReply, isFailure } = commentOf(progress, withReply);
  // A later turn has the comment, and only news is worth another.
  if (row.is_passed_on && !hasReply && !isFailure) return undefined;

  const number = String(subject.number);
  const route = forge.threads.comments(subject.kind, number);
  const mark = row.mark ?? randomHex(12);
  const tail = `\n\n<!-- bulkhead ${mark} -->`;
  const json = { body: text + tail };
  await store.run(reportOps.change, { turn, mark, ...(hasReply && { is_shared: 0 }) });

  let comment = row.comment ?? undefined;
  if (comment === undefined && row.mark !== null) {
    // Nobody knows the mark before it is posted, so the oldest comment that has it is the host's.
    const listed = await forgeReader(client, forge.pageSizeKey).list(route);
    const marked = listed.filter((one) => scalarText(pick(one, "body"))?.includes(tail.trim()));
    comment = marked.map(idOf).sort((a, b) => Number(a) - Number(b))[0];
  }
  const edit = comment === undefined ? undefined : forge.threads.editComment(subject.kind, number, comment);
  let answer = edit && (await client(edit.route, { method: edit.method, json }));
  if (!answer || answer.status === 404) {
    answer = await client(route, { method: "POST", json });
    comment = idOf(answer.json);
  }
  if (isSuccess(answer) && comment !== undefined && comment !== row.comment)
    await store.run(reportOps.change, { turn, comment });
  return answer;
}

function idOf(comment: Json): string | undefined {
  return /^\d{1,20}$/.exec(scalarText(pick(comment, "id")) ?? "")?.[0];
}
