// `npm start [-- --config FILE]`: sets up what is missing, then serves the config, or else the demo.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { runDemo } from "../examples/demo/demo.js";
import { handOver, root, setUp } from "./setup.js";

const args = process.argv.slice(2);
const folder = [process.env.INIT_CWD, root].find((one) => one && existsSync(join(one, "bulkhead.yaml")));
const isDemo = !folder && !args.some((arg) => arg.startsWith("--config"));

await setUp({ programs: ["curl", "git"] });
if (isDemo) await runDemo(join(root, ".cache", "demo"));
else
  await handOver([process.execPath, join(root, "dist", "bulkhead.js"), "serve", ...args], {
    cwd: folder ?? process.env.INIT_CWD,
  });
