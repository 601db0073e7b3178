import { setMaxListeners } from "node:events";
import { setImmediate, setTimeout as sleep } from "node:timers/promises";
import type { Source, SourceIo } from "../../contracts/source.ts";
import type { Trigger } from "../../core/types/trigger.ts";
import { messageOf } from "../../lib/errors.ts";
import type { PolledTrigger, Poller } from "./poller.ts";
import { pollOps, type Watched } from "./sql.ts";

const FIRST_POLL_WAIT_MS = 3000;
const CATCH_UP_RETRY_MS = 60_000;
const STORE_RETRY_MS = 1000;
/** Timers stand still while a machine sleeps. */
const MAX_SLEEP_MS = 60_000;

export const pollSource: Source = {
  takes: ({ poll }) => poll !== undefined,

  async listen(triggers, io) {
    const stop = new AbortController();
    setMaxListeners(0, stop.signal); // each trigger waits on it
    const polled = triggers.filter(isPolled);
    const watch = new Watch(io, stop.signal);
    // Also with no trigger: one that was removed must be forgotten, to come back as new.
    const opened = watch.insist(() => io.run(pollOps.open, polled.map(watchedOf)));
    const firsts: Promise<unknown>[] = [];
    const running = polled.map(async (trigger) => {
      const first = opened
        .then(() => watch.poller(trigger))
        .then(async (poller) => ({ poller, waitMs: await watch.step(poller) }));
      // So that all which happens once the host says that it is ready is new.
      if (trigger.poll.everyMs !== undefined)
        firsts.push(opened.then((fresh) => (fresh?.includes(trigger.name) ? first : undefined)));
      const { poller, waitMs } = await first;
      await watch.follow(poller, waitMs);
    });
    await Promise.race([Promise.all(firsts), sleep(FIRST_POLL_WAIT_MS, undefined, { ref: false })]);
    return {
      async close() {
        stop.abort();
        await Promise.all([opened, ...running]);
      },
    };
  },
};

function isPolled(trigger: Trigger): trigger is PolledTrigger {
  return trigger.poll !== undefined && trigger.forge !== undefined;
}

function watchedOf({ name, forge }: PolledTrigger): Watched {
  return { trigger: name, version: `${forge.job} ${forge.api}`, repos: forge.repos.join(" ") };
}

class Watch {
  #last: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly io: SourceIo,
    private readonly signal: AbortSignal,
  ) {}

  async poller(trigger: PolledTrigger): Promise<Poller> {
    const { Poller } = await import("./poller.ts");
    return new Poller(trigger, this.io, this.signal);
  }

  async follow(poller: Poller, first: number | undefined): Promise<void> {
    for (let waitMs = first; waitMs !== undefined; waitMs = await this.step(poller))
      await this.#sleep(Math.min(waitMs, MAX_SLEEP_MS));
  }

  /** Polls if that is due. Resolves to how long to wait, or to undefined when there is no more to do. */
  step(poller: Poller): Promise<number | undefined> {
    const watched = watchedOf(poller.trigger);
    const { everyMs } = poller.trigger.poll;
    return this.insist(async () => {
      await this.#inTurn();
      const taken = await this.io.run(pollOps.take, { ...watched, everyMs: everyMs ?? 0 });
      if ("waitMs" in taken) return Math.max(taken.waitMs, 1) + (everyMs === undefined ? STORE_RETRY_MS : 0);
      const startedAt = Date.now();
      await this.#inTurn();
      const { mayPass, ...polled } = await poller.poll(taken.state, startedAt - taken.beganMsAgo);
      const tookMs = Date.now() - startedAt;
      await this.io.run(pollOps.finish, { ...watched, ...polled, tookMs });
      if (everyMs !== undefined) return Math.max(0, everyMs - tookMs);
      return mayPass ? CATCH_UP_RETRY_MS : undefined;
    });
  }

  /** Tries until the store takes it. Resolves to undefined if the source is closed first. */
  async insist<T>(step: () => Promise<T>): Promise<T | undefined> {
    for (let isFirst = true; !this.signal.aborted; isFirst = false) {
      try {
        return await step();
      } catch (error) {
        if (isFirst && !this.signal.aborted)
          this.io.problem(`Polling waits for the store. Bulkhead keeps trying. ${messageOf(error)}`);
        await this.#sleep(STORE_RETRY_MS);
      }
    }
    return undefined;
  }

  /** Lets one trigger on in each round of the event loop. Hundreds at once would keep webhooks waiting. */
  #inTurn(): Promise<unknown> {
    return (this.#last = this.#last.then(() => setImmediate()));
  }

  #sleep(ms: number): Promise<void> {
    return sleep(ms, undefined, { signal: this.signal }).catch(() => undefined);
  }
}
