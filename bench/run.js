// `npm run bench [NAME...]`: measures Bulkhead beside a peer, in one interleaved run with no network but a loopback.
import { handOver, offline, root, setUp } from "../scripts/setup.js";

// socat, ripgrep and webhook are for the peers.
await setUp({ programs: ["curl", "git", "rg", "socat", "webhook"], withDev: true });
const { build } = await import("esbuild");
const outfile = `${root}.cache/bench.js`;
await build({
  entryPoints: [`${root}bench/main.ts`],
  outfile,
  bundle: true,
  packages: "external",
  platform: "node",
  format: "esm",
});
await handOver(offline([process.execPath, outfile, ...process.argv.slice(2)]), { cwd: root });
