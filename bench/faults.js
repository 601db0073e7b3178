// `node bench/faults.js soak [LENGTH]` and `node bench/faults.js crash [KILLS] [SEED]`.
import { stop } from "../scripts/setup.js";
import { launch } from "./launch.js";

const [name, ...args] = process.argv.slice(2);
if (!["soak", "crash"].includes(name)) stop("Say `soak [LENGTH]` or `crash [KILLS] [SEED]`.");
await launch({ contents: `import "./${name}.ts";`, args, programs: ["curl"], service: "nats" });
