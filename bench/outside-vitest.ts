// Takes vitest's place in the long runs, so that they can use what the tests use.
import { stopPostgres } from "../test/support/postgres.ts";

const endings: (() => unknown)[] = [stopPostgres];

export function onTestFinished(ending: () => unknown): void {
  endings.push(ending);
}

/** Runs a check, cleans up after it, and prints its verdict. It resolves to the faults that it found. */
export async function judge(check: () => Promise<string[]>): Promise<void> {
  const interrupted = new Promise<string[]>((resolve) => {
    for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => resolve(["It was interrupted."]));
  });
  const faults = await Promise.race([check(), interrupted]).catch((error: Error) => [String(error.stack)]);
  for (const ending of endings.reverse()) await ending();
  console.log(faults.length === 0 ? "\nPASSED" : `\nFAILED\n${faults.slice(0, 40).join("\n")}`);
  process.exit(faults.length === 0 ? 0 : 1);
}
