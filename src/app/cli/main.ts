import { CommanderError } from "commander";
import { EXIT_OWN_FAILURE } from "../../common/cli/options.ts";
import { errors, printJson } from "../../common/cli/terminal.ts";
import { ConfigError } from "../../config/problems.ts";
import { BulkheadError, EXIT, UsageError } from "../../lib/errors.ts";
import { inert } from "../../lib/text.ts";
import { createProgram } from "./program.ts";

/** Moves `--config FILE` and `--json` from before the command's name to after it. */
function hoistOptions(args: string[]): string[] {
  let at = 0;
  while (args[at] === "--json" || args[at]?.startsWith("--config")) at += args[at] === "--config" ? 2 : 1;
  return at < args.length ? [...args.slice(at, at + 1), ...args.slice(0, at), ...args.slice(at + 1)] : args;
}

async function main(args: string[]): Promise<void> {
  const program = await createProgram(args[0]);
  await program.parseAsync(args, { from: "user" }).catch((error: unknown) => {
    if (!(error instanceof CommanderError)) throw error;
    if (/help|version/.test(error.code))
      return void (process.exitCode = error.exitCode === 0 ? EXIT.ok : EXIT.usage);
    const name = program.commands.some((command) => command.name() === args[0]) ? `${args[0]} ` : "";
    const isProgramsOption =
      args[0] === "wrap" && !args.includes("--") && error.code === "commander.unknownOption";
    const fix = isProgramsOption ? "\nIf it is the program's, put `--` before the program." : "";
    throw new UsageError(`${error.message.replace(/^error: /, "")}${fix}\nSee \`bulkhead ${name}--help\`.`);
  });
}

function report(error: unknown, args: string[]): number {
  const known = error instanceof BulkheadError;
  const message = known
    ? error.message
    : `Unexpected failure: ${error instanceof Error ? error.stack : String(error)}`;

  const own = args.includes("--") ? args.slice(0, args.indexOf("--")) : args;
  if (own.includes("--json")) {
    const fields = {
      code: known ? error.code : "internal",
      message,
      ...(error instanceof ConfigError && { problems: error.problems }),
    };
    // A host's log is read a line at a time, often with both streams in one.
    if (args[0] === "serve") {
      printJson({ time: new Date().toISOString(), level: "error", event: "failed", error: fields }, 0);
      return known ? error.exitCode : EXIT.failure;
    }
    printJson({ error: fields });
  }
  errors.line(
    error instanceof ConfigError ? inert(message) : `${errors.paint("red", "bulkhead:")} ${inert(message)}`,
  );
  if (args[0] === "wrap" || (args[0] === "run" && own.length < args.length)) return EXIT_OWN_FAILURE;
  return known ? error.exitCode : EXIT.failure;
}

// A reader such as `head` may leave early. That is no reason to stop a turn or a host.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => undefined);

const args = hoistOptions(process.argv.slice(2));
void main(args).catch((error: unknown) => (process.exitCode = report(error, args)));
