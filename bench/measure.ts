export interface Comparison {
  work: string;
  peer: string;
  /** Medians, in milliseconds. */
  ours: number;
  theirs: number;
  /** The most that ours may be, as a multiple of theirs. */
  target: number;
  rounds: number;
}

type Sample = () => Promise<number>;

export function median(values: readonly number[]): number {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)] ?? NaN;
}

export async function timed(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** Takes turns, and swaps who goes first, so that drift in the machine's speed falls on both alike. */
export async function interleave(
  rounds: number,
  ours: Sample,
  theirs: Sample,
): Promise<Pick<Comparison, "ours" | "theirs" | "rounds">> {
  const sides = [ours, theirs].map((sample) => ({ sample, times: [] as number[] }));
  for (let round = -Math.ceil(rounds / 10); round < rounds; round++) {
    for (const { sample, times } of round % 2 === 0 ? sides : sides.toReversed()) {
      // The kernel tears namespaces down in the background. Neither side should pay for the other's.
      await new Promise((resolve) => setTimeout(resolve, 40));
      const time = await sample();
      if (round >= 0) times.push(time);
    }
  }
  const [own, peer] = sides.map(({ times }) => median(times));
  return { ours: own ?? NaN, theirs: peer ?? NaN, rounds };
}
