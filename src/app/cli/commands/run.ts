import { StringDecoder } from "node:string_decoder";
import type { Command } from "commander";
import { EXIT_OWN_FAILURE, operatorName, optionsOf } from "../../../common/cli/options.ts";
import { readPayload } from "../../../common/cli/payload.ts";
import { errors, output, printJson } from "../../../common/cli/terminal.ts";
import { type Loaded, triggerNamed } from "../../../config/load.ts";
import { isDry, whyNoDryRun } from "../../../core/door/dry-run.ts";
import { firstMismatch } from "../../../core/policy/when.ts";
import type { NewEntry } from "../../../core/types/entry.ts";
import type { Trigger } from "../../../core/types/trigger.ts";
import type { NewTurn } from "../../../core/types/turn.ts";
import { planTurn } from "../../../engine/admission/plan.ts";
import type { Foreground } from "../../../engine/queue/scheduler.ts";
import { EXIT, UsageError } from "../../../lib/errors.ts";
import { inert, inertLine } from "../../../lib/text.ts";
import { withCommand } from "../../../plugins/runtimes/command/stand-in.ts";
import { loadToRun } from "../../provide.ts";
import { createHost } from "../../host.ts";
import { askedLine } from "../grant-view.ts";
import { entryLines, outcomeLine, showEntry } from "../views.ts";

interface RunOptions {
  payload?: string;
  prompt?: string;
  dryRun?: boolean;
}

export function run(command: Command): void {
  command
    .description("run one turn in the foreground")
    .usage("TRIGGER [options] [-- COMMAND...]")
    .argument("<trigger>")
    .argument("[command...]", "after --: takes the agent's place, under the same policy")
    .option("--payload <file>", "the event, as JSON (- for stdin)")
    .option("--prompt <text>", "in place of the trigger's prompt")
    .option("--dry-run", "let reads through, and show writes without sending them")
    .action(async (name: string, argv: string[]) => {
      const options = optionsOf<RunOptions>(command);
      if (argv.length > 0 && !process.argv.includes("--")) {
        throw new UsageError(
          `Put -- before a command to run in the agent's place, or give a prompt with --prompt.`,
        );
      }
      const loaded = await loadToRun(options.config, { secrets: { trigger: name }, turnOnly: true });
      const configured = triggerNamed(loaded.config, name);
      const acting = argv.length > 0 ? withCommand(configured, argv) : configured;
      if (options.dryRun && acting.agent.driver.external)
        throw new UsageError(
          `${whyNoDryRun(acting.agent.driver)} \`bulkhead gate ${acting.agent.name}\` shows what it could do.`,
        );
      const trigger = options.dryRun ? { ...acting, dryRun: true } : acting;
      const turn = await planManualTurn(loaded, trigger, options, argv);
      process.exitCode = await runInForeground(loaded, trigger, turn, {
        json: options.json === true,
        isCommand: argv.length > 0,
      });
    });
}

export async function planManualTurn(
  { vault }: Loaded,
  trigger: Trigger,
  options: RunOptions,
  argv: string[],
): Promise<NewTurn> {
  const hasPayload = options.payload !== undefined;
  const given = options.payload === undefined ? null : await readPayload(options.payload);
  const read = trigger.readEvent?.(given);
  const payload = read?.payload ?? given;
  const origin = { source: "run", by: operatorName(), ...(argv.length > 0 && { command: argv }) };
  const turn = planTurn(trigger, { origin, payload, prompt: options.prompt }, vault.redactor);
  if (!turn.ok)
    throw new UsageError(
      `${turn.reason} ${hasPayload ? "Correct the payload." : "Give an event with --payload FILE."}`,
    );
  const mismatch = hasPayload && (firstMismatch(trigger.when, payload) ?? read?.ignoredBecause);
  if (mismatch)
    errors.line(
      `${errors.paint("yellow", "warning")} A delivery of this event would be ignored: ${inertLine(vault.redactor.text(mismatch))}`,
    );
  // A command or a dry run reads no transcript, so it need not wait for its conversation.
  return argv.length > 0 || options.dryRun ? { ...turn.value, conversation: null } : turn.value;
}

async function runInForeground(
  loaded: Loaded,
  trigger: Trigger,
  planned: NewTurn,
  { json, isCommand }: { json: boolean; isCommand: boolean },
): Promise<number> {
  const host = await createHost(loaded);
  const cancel = new AbortController();
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => cancel.abort());
  host.events.on("problem", (message) => errors.line(inertLine(message)));
  host.events.on("asked", (request) => errors.line(askedLine(errors, request)));
  const held: NewEntry[] = [];
  let sends = 0;
  host.events.on("entry", (_, entry) => {
    if (entry.kind === "held") return void held.push(entry);
    if (entry.kind === "action" && entry.data?.action === "peer") sends++;
    // A command is told of each refusal on its own stderr, or in the 403.
    if (!isCommand && !json && (errors.isTerminal || entry.kind === "refusal")) showEntry(entry);
  });

  let exitCode: number | undefined;
  let readsStdin = false;
  const foreground: Foreground = {
    signal: cancel.signal,
    onWait: (turn) =>
      errors.line(
        `Waiting for ${turn}, an earlier turn of this conversation. \`bulkhead turns cancel ${turn}\` ends it.`,
      ),
    onExit: (code) => (exitCode = code),
    ...(isCommand && {
      stdin: {
        [Symbol.asyncIterator]: () => (
          (readsStdin = true),
          process.stdin[Symbol.asyncIterator]() as AsyncIterator<Buffer>
        ),
      },
      onOutput: passThrough(json),
    }),
  };
  const turn = await host.run(trigger, planned, foreground).finally(() => host.close());
  if (readsStdin) process.stdin.destroy();

  // What the store marked is another trigger's secret, and may be an ordinary word to this one.
  const reply = host.marks().open(turn.reply);
  if (json) printJson(isDry(turn) ? { ...turn, held } : turn);
  else if (!isCommand && reply) output.line(inert(reply));
  if (isDry(turn) && !json) printHeld(held);
  if (sends > 0 && !json && !isCommand)
    errors.line(
      "The turns that it sent to other agents run under `bulkhead serve`. `bulkhead turns` follows them.",
    );
  if (isCommand && exitCode !== undefined) return exitCode;
  if (turn.status !== "succeeded" || (errors.isTerminal && !json)) errors.line(outcomeLine(errors, turn));
  if (isCommand) return EXIT_OWN_FAILURE;
  return turn.status === "succeeded" ? EXIT.ok : turn.status === "refused" ? EXIT.refused : EXIT.failure;
}

function printHeld(held: readonly NewEntry[]): void {
  const count = held.length === 1 ? "1 write was" : `${held.length} writes were`;
  const told = held.length === 0 ? "the turn wrote nothing" : `${count} held back`;
  errors.line(errors.paint("bold", `Dry run: ${told}.`));
  for (const line of held.flatMap((entry) => entryLines(errors, entry))) errors.line(line);
}

/** A pipe gets the very bytes. A terminal gets them with control characters made visible. */
function passThrough(json: boolean): NonNullable<Foreground["onOutput"]> {
  const decoders = { stdout: new StringDecoder(), stderr: new StringDecoder() };
  return (name, bytes) => {
    const stream = process[name];
    if (json && name === "stdout") return;
    stream.write(stream.isTTY ? inert(decoders[name].write(bytes).replaceAll("\r\n", "\n")) : bytes);
  };
}
