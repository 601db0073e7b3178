// `node bench/hosts.js [DELIVERIES]`: runs hosts.ts, with no network but a loopback.
import { findService, POSTGRES } from "../scripts/services.js";
import { handOver, offline, root, setUp, stop } from "../scripts/setup.js";

const deliveries = process.argv[2] ?? "5000";
if (!/^[1-9]\d{1,6}$/.test(deliveries)) stop("Give a number of deliveries, from 10 up.");
await setUp({ programs: [], withDev: true });
const initdb = findService(POSTGRES) ?? stop("This needs PostgreSQL: put initdb or micromamba on PATH.");
const { build } = await import("esbuild");
const outfile = `${root}.cache/hosts.js`;
await build({
  stdin: {
    contents: 'await (await import("./hosts.ts")).main(Number(process.argv[2]));',
    resolveDir: `${root}bench`,
  },
  outfile,
  bundle: true,
  packages: "external",
  platform: "node",
  format: "esm",
});
await handOver(offline([process.execPath, outfile, deliveries]), {
  cwd: root,
  env: { ...process.env, [POSTGRES.variable]: initdb },
});
