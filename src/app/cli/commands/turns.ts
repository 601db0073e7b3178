import { type Command, InvalidArgumentError, Option } from "commander";
import { limitOption, optionsOf } from "../../../common/cli/options.ts";
import { output, printJson } from "../../../common/cli/terminal.ts";
import { localTime, statusWord } from "../../../common/cli/words.ts";
import { SCOPE_FILTER } from "../../../common/scope-filter.ts";
import { describeScope } from "../../../core/policy/scope.ts";
import type { Entry } from "../../../core/types/entry.ts";
import { END_STATUSES, OPEN_STATUSES, type Turn } from "../../../core/types/turn.ts";
import { recordOps } from "../../../engine/record/sql.ts";
import { type TurnFilter, turnOps } from "../../../engine/turns/sql.ts";
import { clip, inert, inertLine } from "../../../lib/text.ts";
import type { Store } from "../../../store/store.ts";
import { hereOrThere, remotable } from "../data.ts";
import {
  durationOf,
  entryLines,
  isRoutineInTerminal,
  outcomeLine,
  turnTitle,
  waitInBrief,
} from "../views.ts";
import { turnActs } from "./turn-acts.ts";

export function turns(command: Command): void {
  remotable(command)
    .description("list turns, or show one with its record")
    .argument("[id]")
    .addOption(limitOption())
    .option("--agent <name>", "only this agent's")
    .option("--scope <name=value>", "only those with this scope value, such as pr=17", (pair) => {
      if (SCOPE_FILTER.test(pair)) return pair;
      throw new InvalidArgumentError("Write it like pr=17.");
    })
    .option("--trigger <name>", "only this trigger's")
    .addOption(
      new Option("--status <status>", "only those with this status").choices([
        ...OPEN_STATUSES,
        ...END_STATUSES,
      ]),
    )
    .option("--all", "with an id: also show shells, model calls and all that the agent says")
    .action(async (id: string | undefined) => {
      const { json, all, limit, agent, trigger, status, scope } = optionsOf<TurnFilter & { all?: boolean }>(
        command,
      );
      if (id === undefined) {
        const query = { agent, trigger, status, scope };
        const list = await hereOrThere(
          command,
          (store) => store.run(turnOps.turns, { ...query, limit }),
          (api) => api.list("turns", { query }, limit),
        );
        return (json ? printJson : printList)(list);
      }
      const [turn, record] = await hereOrThere<[Turn, Entry[]]>(
        command,
        async (store) => [await store.run(turnOps.turn, id), await wholeRecord(store, id)],
        async (api) => [
          await api.call("turn", { params: { id } }),
          await api.list("record", { params: { id } }),
        ],
      );
      if (json) printJson({ ...turn, record });
      else printTurn(turn, all ? record : record.filter((entry) => !isRoutineInTerminal(entry)));
    });

  turnActs(command);
}

async function wholeRecord(store: Store, chain: string): Promise<Entry[]> {
  const entries: Entry[] = [];
  for (
    let page;
    (page = await store.run(recordOps.entriesOf, { chain, after: entries.at(-1)?.seq })).length > 0;
  )
    entries.push(...page);
  return entries;
}

function printList(list: Turn[]): void {
  if (list.length === 0)
    return output.line(
      "No turns. Start one with `bulkhead run TRIGGER`, or send a webhook to `bulkhead serve`.",
    );
  const anyWaits = list.some((turn) => turn.waits_for);
  output.table(
    ["ID", "CREATED", "TRIGGER", "STATUS", ...(anyWaits ? ["WAITS FOR"] : []), "TOOK", "REFUSED", "SCOPE"],
    list.map((turn) => [
      turn.id,
      localTime(turn.created_at),
      turn.trigger,
      statusWord(output, turn.status),
      ...(anyWaits ? [waitInBrief(turn)] : []),
      durationOf(turn),
      turn.refusals > 0 ? String(turn.refusals) : "",
      clip(inertLine(describeScope(turn.scope)), 40),
    ]),
  );
}

function printTurn(turn: Turn, entries: Entry[]): void {
  output.line(
    `${output.paint("bold", turnTitle(turn))}, by the agent ${turn.agent}, ${localTime(turn.created_at)}\n`,
  );
  for (const entry of entries.filter(({ kind }) => kind !== turn.status)) {
    for (const line of entryLines(output, entry, `${localTime(entry.at).slice(11)} `)) output.line(line);
  }
  output.line(`\n${outcomeLine(output, turn)}`);
  if (turn.reply) output.line(`\n${inert(turn.reply).replace(/^/gm, output.paint("dim", "│ "))}`);
}
