// `turns retry` and `turns cancel`.
import type { Command } from "commander";
import { operatorName, optionsOf } from "../../../common/cli/options.ts";
import { errors, output, printJson } from "../../../common/cli/terminal.ts";
import type { Turn } from "../../../core/types/turn.ts";
import { RETRY_DOUBTS, type RetryDoubt } from "../../../engine/turns/retry-sql.ts";
import { turnOps } from "../../../engine/turns/sql.ts";
import { BulkheadError, EXIT, UsageError } from "../../../lib/errors.ts";
import { inertLine } from "../../../lib/text.ts";
import { type BulkAct, type BulkResult, inBulk, MAX_BULK, readWhich, type Which } from "../../bulk.ts";
import { hereOrThere } from "../data.ts";
import { canAsk, saysYes } from "../question.ts";

const SAY: Record<BulkAct, (turn: Turn) => string> = {
  cancel: ({ id, status }) => (status === "running" ? `Asked its host to end ${id}.` : `Cancelled ${id}.`),
  retry: ({ id }) => `Queued ${id}. A running host will take it.`,
};

const doubtOf = (code: string): RetryDoubt | undefined => RETRY_DOUBTS.find((doubt) => doubt === code);

export function turnActs(turns: Command): void {
  const define = (act: BulkAct, description: string): Command => {
    const command = turns
      .command(act)
      .description(`${description}: those named, or all that fit --trigger and --status`)
      .argument("[id...]");
    return command.action((ids: string[]) => run(command, act, ids));
  };
  define("cancel", "end turns that wait or run");
  define("retry", "queue new turns for the same events").option(
    "--yes",
    "do not ask about a turn that has written, or was retried before",
  );
}

async function run(command: Command, act: BulkAct, ids: string[]): Promise<void> {
  const { json, yes, trigger, status } = optionsOf<Which & { yes?: boolean }>(command);
  const ignored = ["agent", "scope", "limit"].find(
    (key) => command.parent?.getOptionValueSource(key) === "cli",
  );
  if (ignored)
    throw new UsageError(
      `--${ignored} does not narrow \`turns ${act}\`. Give ids, or --trigger and --status.`,
    );
  const which = { ids, trigger, status };
  readWhich(act, which);
  const result = await carryOut(command, act, which, yes ? "turn_retried" : undefined);
  if (!json && canAsk()) await askAboutDoubts(command, result);

  const [refusal] = result.skipped;
  const hint = (code: string): string => (doubtOf(code) ? " To retry it anyway, add --yes." : "");
  if (ids.length === 1 && refusal) {
    const { code, message } = refusal;
    throw new BulkheadError(code, message + hint(code), doubtOf(code) ? EXIT.refused : EXIT.failure);
  }
  if (refusal) process.exitCode = EXIT.failure;
  if (json) return printJson(ids.length === 1 ? result.turns[0] : result);
  for (const turn of result.turns) output.line(SAY[act](turn));
  for (const { code, message } of result.skipped) errors.line(`Skipped: ${inertLine(message)}${hint(code)}`);
  if (result.turns.length === 0 && !refusal)
    output.line(inertLine(`No ${status} turn of ${trigger} is left to ${act}.`));
  if (result.more) output.line(`More than ${MAX_BULK} turns fit. Run this again for the rest.`);
}

function carryOut(command: Command, act: BulkAct, which: Which, confirm?: RetryDoubt): Promise<BulkResult> {
  return hereOrThere(
    command,
    async (store, wake) => {
      const given = readWhich(act, which);
      const ids = Array.isArray(given) ? given : await store.run(turnOps.selectTurns, given);
      const by = operatorName();
      return inBulk(act, ids, (id) =>
        act === "retry"
          ? store.run(turnOps.retry, { id, by, confirm })
          : store.run(turnOps.cancel, { id, by }),
      ).finally(wake);
    },
    (api) =>
      act === "retry"
        ? api.call("retryTurns", { body: { ...which, confirm } })
        : api.call("cancelTurns", { body: which }),
  );
}

/** One question for each kind of doubt. What the person agrees to moves from `skipped` to `turns`. */
async function askAboutDoubts(command: Command, result: BulkResult): Promise<void> {
  for (const doubt of RETRY_DOUBTS) {
    const doubtful = result.skipped.filter(({ code }) => code === doubt);
    if (doubtful.length === 0) continue;
    for (const { message } of doubtful) errors.line(inertLine(message));
    if (!(await saysYes(`Retry ${doubtful.length === 1 ? "it" : `these ${doubtful.length}`} anyway?`)))
      continue;
    const again = await carryOut(command, "retry", { ids: doubtful.map(({ id }) => id) }, doubt);
    result.turns.push(...again.turns);
    result.skipped = [...result.skipped.filter(({ code }) => code !== doubt), ...again.skipped];
  }
}
