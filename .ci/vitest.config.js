// Checks that only CI can make: of the installed package, and against files that others published.
// Those files are read from ../shared, and not kept in this repository.
import { defineConfig } from "vitest/config";

export default defineConfig({
  test: { include: [".ci/*.test.ts"], testTimeout: 90_000, hookTimeout: 120_000, maxWorkers: 2 },
});
