import { test } from "vitest";
import { opensWhole } from "./format-1.ts";

test(
  "a PostgreSQL database of format 1 opens whole, and what it mixed goes to no one audience",
  { timeout: 240_000 },
  () => opensWhole("postgres"),
);
