// The crash test of `npm test`, at full length.
import { crash } from "../test/faults/crashes.ts";
import { judge } from "./outside-vitest.ts";

const [kills = 200, seed = 1] = process.argv.slice(2).map(Number);
await judge(async () => {
  if (!Number.isInteger(kills) || kills < 1 || !Number.isInteger(seed))
    return ["Give the number of kills and the seed as whole numbers, such as: crash 200 7"];
  const { faults, figures } = await crash(kills, seed, (count) => {
    if (count % 10 === 0) console.log(`${count} of ${kills} kills, after ${Math.round(process.uptime())}s`);
  });
  console.log(figures);
  return faults;
});
