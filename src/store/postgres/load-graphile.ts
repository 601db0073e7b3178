import { realpathSync } from "node:fs";
import { createRequire } from "node:module";
import type * as Graphile from "graphile-worker";

/**
 * As it loads, graphile-worker looks for a config file in and above the working folder, and runs it if it
 * is JavaScript. That folder may be one that turns can write, so it is shown the root instead.
 */
export function loadGraphile(): typeof Graphile {
  const require = createRequire(import.meta.url);
  // Node can miss a link on the way, and would then load the package's circular imports twice, broken.
  const file = realpathSync.native(require.resolve("graphile-worker"));
  const cwd = process.cwd.bind(process);
  process.cwd = () => "/";
  try {
    return require(file) as typeof Graphile;
  } finally {
    process.cwd = cwd;
  }
}
