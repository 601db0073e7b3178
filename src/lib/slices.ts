import { setImmediate, setTimeout as sleep } from "node:timers/promises";

/** Long work that says, with `yield`, where it can be put down. */
export type Steps<T> = Generator<void, T, void>;

const SLICE_MS = 5;
const LONG_SLICE_MS = 25;
const REST_MS = 10;

/** Lets everything else that waits have its turn every few milliseconds. */
export async function inSlices<T>(steps: Steps<T>): Promise<T> {
  for (;;) {
    await setImmediate();
    const start = performance.now();
    let step = steps.next();
    while (!step.done && performance.now() - start < SLICE_MS) step = steps.next();
    // A request takes several rounds of the event loop, and should not wait for a long step in each.
    if (performance.now() - start > LONG_SLICE_MS) await sleep(REST_MS);
    if (step.done) return step.value;
  }
}

export function atOnce<T>(steps: Steps<T>): T {
  for (;;) {
    const step = steps.next();
    if (step.done) return step.value;
  }
}
