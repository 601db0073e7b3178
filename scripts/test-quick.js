// `npm run test:quick`: the test files that make no project, start no program and hold no load.
import { testFiles, vitest } from "./run-tests.js";
import { setUp } from "./setup.js";

const SLOW = ["test/support/project.ts", "test/support/size.ts", "node:child_process"];

await setUp();
const quick = testFiles().filter(({ imports }) => !SLOW.some((name) => imports.has(name)));
await vitest([...quick.map(({ file }) => file), ...process.argv.slice(2)]);
