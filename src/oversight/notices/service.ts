// The store does not know who is to be told. So one courier addresses each notice, and another sends it.
import type { HostServices } from "../../core/run/context.ts";
import { Pump } from "../../engine/outbox/pump.ts";
import { fail } from "../../lib/result.ts";
import { consoleUrlOf } from "../people/config.ts";
import { ADDRESSED, addressedSchema, KEEP_MS, RAISED, raisedSchema } from "./notice.ts";
import { audiencesOf } from "./recipients.ts";
import { SEND_TIMEOUT_MS, sendNotice } from "./send.ts";
import { noticeOps } from "./sql.ts";

/** `boundUrl` is where the console listens. The config is read for each letter, since it can be reloaded. */
export function serveNotices(host: HostServices, boundUrl: string): { close(): Promise<void> } {
  const sending = new Pump(host, {
    kind: ADDRESSED,
    timeoutMs: SEND_TIMEOUT_MS,
    keepMs: KEEP_MS,
    async send(body, signal) {
      const letter = addressedSchema.parse(body);
      const channel = host.config.notices.channels
        .get(letter.audience)
        ?.find(({ id }) => id === letter.channel);
      if (!channel) return fail(`The config no longer has ${letter.channel}.`);
      return sendNotice(host, { channel, letter, consoleUrl: consoleUrlOf(host.config, boundUrl), signal });
    },
  });
  const addressing = new Pump(host, {
    kind: RAISED,
    timeoutMs: 10_000,
    keepMs: KEEP_MS,
    async send(body) {
      const raised = raisedSchema.parse(body);
      const { channels, fold: foldMs } = host.config.notices;
      const reach = (audience: string) => ({
        audience,
        channels: channels.get(audience)?.map(({ id }) => id) ?? [],
      });
      if ("fold" in raised)
        await host.store.run(noticeOps.releaseFold, {
          ...raised.fold,
          ...reach(raised.fold.audience),
          foldMs,
        });
      else if (channels.size > 0) {
        const to = audiencesOf(host.config, raised.notice).map(reach);
        await host.store.run(noticeOps.addressNotice, { notice: raised.notice, to, foldMs });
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
