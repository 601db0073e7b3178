import { type Comparison, interleave } from "./measure.ts";
import { scriptPair } from "./script.ts";

const SCRIPT = `set -e; start=\${EPOCHREALTIME/./}
for ((i = 0; i < 500; i++)); do /usr/bin/true "$i"; done
echo $((\${EPOCHREALTIME/./} - start))`;

export async function execs(): Promise<Comparison[]> {
  const pair = await scriptPair(SCRIPT, { allow: { commands: ["true *"] } });
  try {
    const medians = await interleave(
      15,
      async () => Number(await pair.inTurn()) / 1000,
      async () => Number(await pair.bare({ LANG: "C.UTF-8" })) / 1000,
    );
    return [{ work: "500 allowed execs in a turn", peer: "the same, bare", target: 1.75, ...medians }];
  } finally {
    await pair.host.close();
  }
}
