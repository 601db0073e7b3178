/** How far each figure of a host may rise in a soak. Memory is in MB. */
export const ALLOWED_RISE = {
  rss: 25,
  heap: 3,
  storeHeap: 2,
  buffers: 3,
  descriptors: 3,
  threads: 1,
  children: 0,
  cgroups: 0,
  files: 0,
};

export type Sample = Record<keyof typeof ALLOWED_RISE, number>;

/**
 * Compares the median of the second quarter of the samples with that of the last. The first quarter is
 * warm-up. What belongs to a turn must not be there at all, since samples are taken between turns.
 */
export function judgeGrowth(samples: readonly Sample[]) {
  const quarter = (key: keyof Sample, which: number) => {
    const [from, to] = [which, which + 1].map((edge) => Math.floor((samples.length * edge) / 4));
    const values = samples.slice(from, to).map((sample) => sample[key]);
    return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)] ?? NaN;
  };
  return (Object.entries(ALLOWED_RISE) as [keyof Sample, number][]).map(([figure, allowed]) => {
    const [early, late] = [quarter(figure, 1), quarter(figure, 3)];
    return { figure, early, late, allowed, flat: allowed === 0 ? late === 0 : late - early <= allowed };
  });
}
