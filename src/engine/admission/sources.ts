import type { Listener, Source, SourceIo } from "../../contracts/source.ts";
import type { Trigger } from "../../core/types/trigger.ts";

export interface NamedSource {
  name: string;
  source: Source;
}

/** What one source is given, by the config now in force. */
export type Equip = (source: string) => [triggers: readonly Trigger[], io: SourceIo];

/** Starts, reloads and stops a host's sources. */
export class Sources {
  readonly #open = new Map<NamedSource, Listener>();
  /** One change at a time, or a listener that is still opening would be missed. */
  #last: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly all: readonly NamedSource[],
    private readonly equip: Equip,
  ) {}

  /** Where the source that has the port listens. */
  get bound(): Listener["bound"] {
    return [...this.#open.values()].find(({ bound }) => bound)?.bound;
  }

  /** Starts those that have the port, or the others. */
  start(which: { hasPort: boolean }): Promise<void> {
    return this.#each(which, (named) => this.#listen(named));
  }

  reload(): Promise<void> {
    return this.#each(undefined, async (named) => {
      const old = this.#open.get(named);
      if (!old || old.reload) return old?.reload?.(...this.equip(named.name));
      // The new listener comes first, so that no event finds nobody listening.
      await this.#listen(named);
      await old.close();
    });
  }

  stop(which?: { hasPort: boolean }): Promise<void> {
    return this.#each(which, async (named) => {
      const listener = this.#open.get(named);
      this.#open.delete(named);
      await listener?.close();
    });
  }

  async #listen(named: NamedSource): Promise<void> {
    this.#open.set(named, await named.source.listen(...this.equip(named.name)));
  }

  #each(which: { hasPort: boolean } | undefined, step: (named: NamedSource) => Promise<void>): Promise<void> {
    const chosen = this.all.filter(({ source }) => !which || which.hasPort === (source.hasPort === true));
    const all = this.#last.then(() => Promise.allSettled(chosen.map(step)));
    this.#last = all;
    return all.then((results) => {
      for (const result of results) if (result.status === "rejected") throw result.reason;
    });
  }
}
