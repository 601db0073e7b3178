// `npm test [FILTER...]`: sets up what the tests need, then runs them with no network but a loopback.
import { runTests } from "./run-tests.js";

await runTests(process.argv.slice(2));
