export interface Comparison {
  work: string;
  peer: string;
  /** Medians. */
  ours: number;
  theirs: number;
  /** Milliseconds, unless given. */
  unit?: string;
  /** How `target` binds ours to theirs. Unless given, ours may be at most that multiple. */
  bound?: keyof typeof BOUNDS;
  /** Without one, the line is only shown. */
  target?: number;
  rounds: number;
}

const BOUNDS = {
  "at most": (ours: number, theirs: number) => ({ figure: ours / theirs, sign: 1, isRatio: true }),
  "at least": (ours: number, theirs: number) => ({ figure: ours / theirs, sign: -1, isRatio: true }),
  "more by at most": (ours: number, theirs: number) => ({ figure: ours - theirs, sign: 1, isRatio: false }),
  under: (ours: number) => ({ figure: ours, sign: 1, isRatio: false }),
};

export function judge({ ours, theirs, unit = "ms", bound = "at most", target }: Comparison) {
  const { figure, sign, isRatio } = BOUNDS[bound](ours, theirs);
  const suffix = isRatio ? "×" : ` ${unit}`;
  const result = `${round(figure)}${suffix}`;
  if (target === undefined) return { holds: true, used: 0, result, goal: "none" };
  return {
    holds: sign * figure <= sign * target,
    /** How much of what the target allows is used. Over 1 is a miss. */
    used: (figure / target) ** sign,
    result,
    goal: `${bound} ${round(target)}${suffix}`,
  };
}

export function round(value: number): string {
  return Number(value.toPrecision(3)).toLocaleString("en-US");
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
  for (let at = -Math.ceil(rounds / 10); at < rounds; at++) {
    for (const { sample, times } of at % 2 === 0 ? sides : sides.toReversed()) {
      // The kernel tears namespaces down in the background. Neither side should pay for the other's.
      await new Promise((resolve) => setTimeout(resolve, 40));
      const time = await sample();
      if (at >= 0) times.push(time);
    }
  }
  const [own, peer] = sides.map(({ times }) => median(times));
  return { ours: own ?? NaN, theirs: peer ?? NaN, rounds };
}
