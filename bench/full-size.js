// `npm run bench:load [FILTER...]`: the load tests of `npm test`, at full size.
import { runTests, testFiles } from "../scripts/run-tests.js";
import { stop } from "../scripts/setup.js";

const filters = process.argv.slice(2);
const loads = testFiles()
  .filter(({ imports }) => imports.has("test/support/size.ts"))
  .map(({ file }) => file);
const asked = loads.filter((file) => filters.length === 0 || filters.some((part) => file.includes(part)));
if (asked.length === 0) stop(`Give part of the path of one of these:\n${loads.join("\n")}`);
await runTests(asked, { TEST_SIZE: "full" });
