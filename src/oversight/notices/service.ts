// The store does not know who is to be told. So one sender addresses each notice, and another sends it.
import type { Config } from "../../config/config.ts";
import { Pump, type PumpIo } from "../../engine/outbox/pump.ts";
import { fail } from "../../lib/result.ts";
import { consoleUrlOf } from "../people/config.ts";
import { addressedSchema, raisedSchema } from "./notice.ts";
import { ADDRESSED, KEEP_MS, RAISED } from "./queued.ts";
import { audiencesOf } from "./recipients.ts";
import { SEND_TIMEOUT_MS, type SendIo, sendNotice } from "./send.ts";
import { noticeOps } from "./sql.ts";

interface NoticesIo extends SendIo, Omit<PumpIo, "vault"> {
  readonly config: Pick<Config, "notices" | "upstream" | "agents" | "people" | "consoleUrl">;
  /** Where the console listens. */
  boundUrl: string;
}

/** The config is read for each message, since it can be reloaded. */
export function serveNotices(io: NoticesIo): { close(): Promise<void> } {
  const sending = new Pump(io, {
    kind: ADDRESSED,
    timeoutMs: SEND_TIMEOUT_MS,
    keepMs: KEEP_MS,
    async send(body, signal) {
      const addressed = addressedSchema.parse(body);
      const channel = io.config.notices.channels
        .get(addressed.audience)
        ?.find(({ id }) => id === addressed.channel);
      if (!channel) return fail(`The config no longer has ${addressed.channel}.`);
      return sendNotice(io, { channel, addressed, consoleUrl: consoleUrlOf(io.config, io.boundUrl), signal });
    },
  });
  const addressing = new Pump(io, {
    kind: RAISED,
    timeoutMs: 10_000,
    keepMs: KEEP_MS,
    async send(body) {
      const raised = raisedSchema.parse(body);
      const { channels, fold: foldMs } = io.config.notices;
      const reach = (audience: string) => ({
        audience,
        channels: channels.get(audience)?.map(({ id }) => id) ?? [],
      });
      if ("fold" in raised)
        await io.store.run(noticeOps.releaseFold, {
          ...raised.fold,
          ...reach(raised.fold.audience),
          foldMs,
        });
      else if (channels.size > 0) {
        const to = audiencesOf(io.config, raised.notice).map(reach);
        await io.store.run(noticeOps.addressNotice, { notice: raised.notice, to, foldMs });
      }
      sending.wake();
      return undefined;
    },
  });
  return {
    async close() {
      await addressing.close();
      await sending.close();
    },
  };
}
