// `npm run fuzz [SECONDS [SEED [FILTER...]]]`: runs each fuzzer in test/fuzz for that long, with no network but a loopback.
import { randomInt } from "node:crypto";
import { handOver, offline, root, say, setUp, stop } from "../scripts/setup.js";

const [seconds = "20", seed = String(randomInt(2 ** 31)), ...filters] = process.argv.slice(2);
if (!/^[1-9]\d*$/.test(seconds) || !/^\d+$/.test(seed))
  stop("Usage: npm run fuzz [SECONDS [SEED [FILTER...]]], as in `npm run fuzz 60 1 rules`.");

await setUp();
say(`Seed ${seed}, ${seconds} seconds for each fuzzer`);
const files = (filters.length > 0 ? filters : [""]).map((filter) => `test/fuzz/${filter}`);
await handOver(offline([process.execPath, "node_modules/vitest/vitest.mjs", "run", ...files]), {
  cwd: root,
  env: { ...process.env, FUZZ_SECONDS: seconds, FUZZ_SEED: seed },
});
