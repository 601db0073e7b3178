import type { Target } from "../types/request.ts";

export interface Fetch {
  method: string;
  target: Target;
  hasBody: boolean;
  /** Whether it may carry a credential, the broker's or the turn's own. */
  hasSecret: boolean;
}

/** Takes the body of a 200. `end` is called only for one that was passed on whole and unchanged. */
export interface BodyTap {
  push(chunk: Buffer): void;
  end(): void;
}

/** Told before each request is sent. */
export interface DownloadObserver {
  tap(fetch: Fetch): BodyTap | undefined;
}
