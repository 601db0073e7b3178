// `node bench/faults.js soak [LENGTH]` and `node bench/faults.js crash [KILLS] [SEED]`, with no network but a loopback.
import { handOver, offline, root, setUp, stop, which } from "../scripts/setup.js";

const [name, ...args] = process.argv.slice(2);
if (!["soak", "crash"].includes(name)) stop("Say `soak [LENGTH]` or `crash [KILLS] [SEED]`.");
const nats = which("nats-server") ?? which("nats-server", [`${root}.cache/nats-server/usr/sbin`]);
if (!nats) stop("This needs nats-server. Put it on PATH, or run `npm test -- nats`, which fetches it.");

await setUp({ programs: ["curl"] });
const { build } = await import("esbuild");
const outfile = `${root}.cache/${name}.js`;
await build({
  entryPoints: [`${root}bench/${name}.ts`],
  outfile,
  bundle: true,
  packages: "external",
  alias: { vitest: `${root}bench/outside-vitest.ts` },
  platform: "node",
  format: "esm",
});
await handOver(offline([process.execPath, outfile, ...args]), {
  cwd: root,
  env: { ...process.env, TEST_NATS: nats },
});
