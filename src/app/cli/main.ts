#!/usr/bin/env node
import { readFileSync } from "node:fs";
import { Command, CommanderError } from "commander";
import { ConfigError } from "../../config/problems.ts";
import { EXIT_OWN_FAILURE } from "../../lib/cli/options.ts";
import { BulkheadError, EXIT, UsageError } from "../../lib/errors.ts";
import { installPath } from "../../lib/install.ts";
import { errors, printJson } from "../../lib/terminal.ts";
import { inert } from "../../lib/text.ts";
import { startSpareThread } from "../../store/thread.ts";
import { COMMANDS } from "./commands/index.ts";

/** Moves `--config FILE` and `--json` from before the command's name to after it. */
function hoistOptions(args: string[]): string[] {
  let at = 0;
  while (args[at] === "--json" || args[at]?.startsWith("--config")) at += args[at] === "--config" ? 2 : 1;
  return at < args.length ? [...args.slice(at, at + 1), ...args.slice(0, at), ...args.slice(at + 1)] : args;
}

async function main(args: string[]): Promise<void> {
  if (args[0] === "run") startSpareThread();
  const { version } = JSON.parse(readFileSync(installPath("package.json"), "utf8")) as { version: string };
  const program = new Command("bulkhead")
    .description(
      "Runs AI agents on untrusted input. Each turn gets its own sandbox, holds no secret, and leaves a record.",
    )
    .version(version)
    .enablePositionalOptions()
    .exitOverride()
    .configureOutput({ outputError: () => undefined });

  // Only the command that was asked for is loaded, so that each starts fast. Completions need them all.
  const asked = Object.entries(COMMANDS).filter(([name]) => name === args[0] && name !== "completions");
  for (const [name, load] of asked.length > 0 ? asked : Object.entries(COMMANDS)) {
    const command = program.command(name).enablePositionalOptions(false);
    (await load())(command);
    command.option("--config <file>", "the config file", "./bulkhead.yaml").option("--json", "print JSON");
    command.configureHelp({ showGlobalOptions: true });
    for (const inner of command.commands) inner.configureHelp({ showGlobalOptions: true });
  }
  await program.parseAsync(args, { from: "user" });
}

function report(thrown: unknown, args: string[]): number {
  if (thrown instanceof CommanderError && /help|version/.test(thrown.code))
    return thrown.exitCode === 0 ? EXIT.ok : EXIT.usage;
  const help = `See \`bulkhead ${Object.hasOwn(COMMANDS, args[0] ?? "") ? `${args[0]} ` : ""}--help\`.`;
  const error =
    thrown instanceof CommanderError
      ? new UsageError(`${thrown.message.replace(/^error: /, "")}\n${help}`)
      : thrown;
  const known = error instanceof BulkheadError;
  const message = known
    ? error.message
    : `Unexpected failure: ${error instanceof Error ? error.stack : String(error)}`;

  const own = args.includes("--") ? args.slice(0, args.indexOf("--")) : args;
  if (own.includes("--json")) {
    printJson({
      error: {
        code: known ? error.code : "internal",
        message,
        ...(error instanceof ConfigError && { problems: error.problems }),
      },
    });
  }
  errors.line(
    error instanceof ConfigError ? inert(message) : `${errors.paint("red", "bulkhead:")} ${inert(message)}`,
  );
  if (args[0] === "run" && own.length < args.length) return EXIT_OWN_FAILURE;
  return known ? error.exitCode : EXIT.failure;
}

// A reader such as `head` may leave early. That is no reason to stop a turn or a host.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => undefined);

const args = hoistOptions(process.argv.slice(2));
await main(args).catch((error: unknown) => (process.exitCode = report(error, args)));
