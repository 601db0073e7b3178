// Runs before each test file. Any other module is loaded once for many files, so it can hold no such hook.
import { afterAll } from "vitest";
import { stopPostgres } from "./postgres.ts";

afterAll(stopPostgres);
