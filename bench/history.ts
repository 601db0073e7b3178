import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { sha256 } from "../src/lib/ids.ts";
import { openStore } from "../src/store/store.ts";
import { type BenchHost, newFolder, startHost } from "./host.ts";
import { intakeRate, PAUSED } from "./intake.ts";
import { type Comparison, interleave, timed } from "./measure.ts";
import { CLOCK, timeToStart } from "./turn-start.ts";

/** Admitted, asked to cancel, cancelled, and the checkpoint. */
const ENTRIES_A_TURN = 4;
const CONFIG = {
  ...PAUSED,
  agents: { ...PAUSED.agents, ...CLOCK.agents },
  triggers: { ...PAUSED.triggers, ...CLOCK.triggers },
};

/** Adds deliveries and their ended turns through the store's own operations. Only the payloads are small. */
async function addHistory(data: string, count: number): Promise<void> {
  const store = await openStore(data);
  const addSome = async (): Promise<void> => {
    while (count-- > 0) {
      const id = randomUUID();
      const admitted = await store.admit({
        turn: {
          ...{ trigger: "intake", agent: "paused", conversation: null, scope: { pr: count % 1000 } },
          ...{
            origin: { source: "webhook", delivery_id: id },
            payload: JSON.stringify({ id }),
            prompt: null,
          },
        },
        ...{ deliveryId: id, keys: [`id:${id}`, `sha256:${sha256(id)}`], maxOpen: 1e9 },
      });
      if (admitted.status !== "accepted") throw new Error(`A delivery was ${admitted.status}.`);
      await store.cancel({ id: admitted.turn, by: "the bench" });
    }
  };
  await Promise.all(Array.from({ length: 512 }, addSome));
  await store.close();
}

/** Compares two hosts: one with `small` stored deliveries, and one with those and more, to make `large`. */
async function withHistories(
  [small, large]: [number, number],
  measure: (small: BenchHost, large: BenchHost) => Promise<Comparison[]>,
): Promise<Comparison[]> {
  const seed = newFolder();
  const hosts: BenchHost[] = [];
  const grow = async (more: number): Promise<BenchHost> => {
    await addHistory(seed, more);
    const host = await startHost(CONFIG, (folder) =>
      execFileSync("cp", ["-a", seed, join(folder, ".bulkhead")]),
    );
    hosts.push(host);
    return host;
  };
  try {
    const pair = [await grow(small), await grow(large - small)] as const;
    execFileSync("sync");
    return await measure(...pair);
  } finally {
    await Promise.all(hosts.map((host) => host.close()));
    rmSync(seed, { recursive: true });
  }
}

export function history(): Promise<Comparison[]> {
  return withHistories([100_000, 1_000_000], async (small, large) => {
    const both = (rounds: number, sample: (host: BenchHost) => Promise<number>) =>
      interleave(
        rounds,
        () => sample(large),
        () => sample(small),
      );
    const starts = await both(100, timeToStart);
    for (const host of [small, large]) host.command("pause", "paused");
    const times = await both(5, async (host) => 1e6 / (await intakeRate(host)));
    const beside = { peer: "with 100,000", target: 1.2 };
    return [
      { work: "Turn start, with 1,000,000 stored deliveries", ...beside, ...starts },
      { work: "Intake of 1,000 deliveries, with 1,000,000 stored", ...beside, ...times },
    ];
  });
}

export function timeline(): Promise<Comparison[]> {
  return withHistories([10_000 / ENTRIES_A_TURN, 1_000_000 / ENTRIES_A_TURN], async (small, large) => {
    const firstPage = (host: BenchHost) => () => timed(() => host.api("turns?limit=50"));
    const medians = await interleave(100, firstPage(large), firstPage(small));
    const work = "The timeline's first page, with 1,000,000 record entries";
    return [{ work, peer: "with 10,000", target: 2, ...medians }];
  });
}
