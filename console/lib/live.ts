import { createContext } from "preact";
import { useContext, useEffect, useRef } from "preact/hooks";
import { type Answer, call, urlOf } from "./api.ts";

/** After `reset`, events may have been missed. `acted` follows this tab's own changes, stream or no stream. */
export type LiveEvent = Answer<"events"> | { type: "reset" | "lost" | "acted" };

const RETRY_MS = 3000;

/** One stream for the whole page. */
export class Live {
  readonly #listeners = new Set<(event: LiveEvent) => void>();
  #source: EventSource | undefined;
  #retry: number | undefined;

  start(): void {
    document.addEventListener("visibilitychange", () => this.#connect());
    this.#connect();
  }

  listen(listener: (event: LiveEvent) => void): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  emit(event: LiveEvent): void {
    for (const listener of this.#listeners) listener(event);
  }

  #connect(): void {
    this.#source?.close();
    clearTimeout(this.#retry);
    // A browser gives a host six connections. Hidden tabs must not use them up.
    if (document.hidden) return;
    const source = (this.#source = new EventSource(urlOf("events")));
    source.onopen = () => this.emit({ type: "reset" });
    source.onmessage = ({ data }: MessageEvent<string>) => this.emit(JSON.parse(data) as LiveEvent);
    source.onerror = () => {
      source.close();
      this.emit({ type: "lost" });
      // A stream does not say why it failed. This leads to the login if the session is over.
      call("me").catch(() => undefined);
      this.#retry = window.setTimeout(() => this.#connect(), RETRY_MS);
    };
  }
}

export const LiveContext = createContext(new Live());

export function useLive(listener: (event: LiveEvent) => void): void {
  const live = useContext(LiveContext);
  const latest = useRef(listener);
  latest.current = listener;
  useEffect(() => live.listen((event) => latest.current(event)), [live]);
}

/** Picks out new entries of these kinds. */
export function onKinds(...kinds: string[]): (event: LiveEvent) => boolean {
  return (event) => event.type === "entry" && kinds.includes(event.entry.kind);
}
