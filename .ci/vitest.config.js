// Checks against files that others published. They are read from ../shared, and not kept in this repository.
import { defineConfig } from "vitest/config";

export default defineConfig({ test: { include: [".ci/*.test.ts"] } });
