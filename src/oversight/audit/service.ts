// What a serving host does for the record in the background: checkpoints and retention.
import { setTimeout as sleep } from "node:timers/promises";
import { urlOfDestination } from "../../config/urls.ts";
import type { Courier } from "../../contracts/sender.ts";
import { postOnce } from "../../core/egress/post.ts";
import type { HostServices } from "../../core/run/context.ts";
import { Pump } from "../../engine/outbox/pump.ts";
import { outboxOps } from "../../engine/outbox/sql.ts";
import { Coalesced } from "../../lib/coalesce.ts";
import { messageOf } from "../../lib/errors.ts";
import { fail } from "../../lib/result.ts";
import type { Store } from "../../store/store.ts";
import { appendCheckpoint } from "./checkpoint-file.ts";
import { signCheckpoint } from "./checkpoint.ts";
import { signingKey } from "./key.ts";
import { type Pruned, retentionOps } from "./retention-sql.ts";
import type { Retention } from "./schema.ts";
import { auditOps } from "./sql.ts";

const PRUNE_EVERY_MS = 600_000;
const IDLE_MS = 60_000;
const KIND = "checkpoint";

export async function pruneAll(store: Store, retention: Retention, signal?: AbortSignal): Promise<Pruned> {
  const total: Pruned = { payloads: 0, transcripts: 0, turns: 0, entries: 0 };
  while (!signal?.aborted && Object.keys(retention).length > 0) {
    const batch = await store.run(retentionOps.prune, retention);
    if (Object.values(batch).every((count) => count === 0)) break;
    for (const key of ["payloads", "transcripts", "turns", "entries"] as const) total[key] += batch[key];
  }
  return total;
}

/** Close it after the turns, so that the last checkpoint covers their ends. */
export function serveAudit(host: HostServices): { close(): Promise<void> } {
  const closing = new AbortController();
  const job = (what: string, work: () => Promise<unknown>): Coalesced =>
    new Coalesced(
      async () => void (await work()),
      (error) => host.events.emit("problem", host.vault.redactor.text(`${what}: ${messageOf(error)}`)),
    );
  const pruning = job("Retention could not be applied", () =>
    pruneAll(host.store, host.config.retention, closing.signal),
  );
  const signing = job("A checkpoint could not be kept", checkpointKeeper(host));
  const pump = new Pump(host, checkpointCourier(host));
  // The interval is read each time round, since the config can be reloaded.
  const repeat = async (work: Coalesced, everyMs: () => number): Promise<void> => {
    while (!closing.signal.aborted) {
      await work.run();
      await sleep(everyMs(), undefined, { signal: closing.signal }).catch(() => undefined);
    }
  };
  const loops = [
    repeat(pruning, () => PRUNE_EVERY_MS),
    repeat(signing, () => host.config.audit.checkpoints?.every ?? IDLE_MS),
  ];
  return {
    async close() {
      closing.abort();
      await Promise.all(loops);
      await signing.run();
      await pump.close();
    },
  };
}

/** Each place is told only of a change, and a full disk does not hold back the post. */
function checkpointKeeper(host: HostServices): () => Promise<void> {
  const told = { post: "[]", file: "[]" };
  return async () => {
    const { checkpoints } = host.config.audit;
    if (!checkpoints) return;
    const heads = await host.store.run(auditOps.heads);
    const state = JSON.stringify(heads);
    const body = signCheckpoint(heads, signingKey(host, { create: true }), Date.now());
    if (checkpoints.post && told.post !== state) {
      await host.store.run(outboxOps.postLetter, { kind: KIND, lane: KIND, summary: "A checkpoint", body });
      told.post = state;
    }
    if (checkpoints.file !== undefined && told.file !== state) {
      await appendCheckpoint(checkpoints.file, body);
      told.file = state;
    }
  };
}

function checkpointCourier(host: HostServices): Courier {
  return {
    kind: KIND,
    timeoutMs: 10_000,
    keepMs: 24 * 3_600_000,
    isReady: () => host.config.audit.checkpoints?.post !== undefined,
    async send(body, signal) {
      const post = host.config.audit.checkpoints?.post;
      if (!post) return fail("audit.checkpoints.post is no longer set.");
      const url = urlOfDestination(post, host.vault);
      return postOnce(host.http, { url, headers: {}, body: `${JSON.stringify(body)}\n` }, signal);
    },
  };
}
