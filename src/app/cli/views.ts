// How turns, entries and deliveries look on a terminal.
import { errors, type Screen } from "../../common/cli/terminal.ts";
import { localTime, statusWord } from "../../common/cli/words.ts";
import { formatProblem, type Problem } from "../../config/problems.ts";
import type { DeliveryNote } from "../../contracts/source.ts";
import { isDry } from "../../core/door/dry-run.ts";
import { describeScope } from "../../core/policy/scope.ts";
import type { NewEntry } from "../../core/types/entry.ts";
import type { Turn, Wait } from "../../core/types/turn.ts";
import { clip, inert, inertLine } from "../../lib/text.ts";
import { formatDuration } from "../../lib/units.ts";
import { heldContent } from "../api/held-content.ts";
import { isRoutine, shortReason } from "../api/routine.ts";

const LABELS: Readonly<Record<string, string>> = {
  action: "allowed",
  refusal: "refused",
  claim: "agent says",
  held: "not sent",
};
const REPLY_WORDS = {
  pending: "reply not sent yet",
  sent: "reply sent",
  unsent: "reply given up",
  held: "reply held back",
};
const LABEL_WIDTH = 11;

/** A terminal has no room for the prompt, but shows when the turn started. */
export function isRoutineInTerminal({ kind, data = {} }: NewEntry): boolean {
  return kind === "prompt" || (kind !== "started" && isRoutine({ kind, data }));
}

/** A program that was allowed to start may still be refused all that it tries, so it only "ran". */
function labelOf({ kind, data }: NewEntry): string {
  return kind === "action" && data?.action === "exec" ? "ran" : (LABELS[kind] ?? kind);
}

export function entryLines(screen: Screen, entry: NewEntry, prefix = ""): string[] {
  const width = Math.max(60, Math.min(300, screen.columns - LABEL_WIDTH - 24));
  const line = `${screen.paint("dim", prefix)}${statusWord(screen, labelOf(entry), LABEL_WIDTH)} ${clip(inertLine(entry.summary), width)}`;
  const indent = " ".repeat(prefix.length + LABEL_WIDTH + 1);
  if (entry.kind === "held") return [line, ...heldContent(entry).map((text) => `${indent}| ${text}`)];
  const reason = entry.kind === "refusal" ? shortReason(entry.data ?? {}) : "";
  return reason === "" ? [line] : [line, indent + screen.paint("dim", clip(inertLine(reason), width))];
}

/** On stderr, unless it is routine. */
export function showEntry(entry: NewEntry): void {
  if (!isRoutineInTerminal(entry)) for (const line of entryLines(errors, entry)) errors.line(line);
}

export function durationOf({ started_at: started, ended_at: ended }: Turn): string {
  return started === null
    ? ""
    : formatDuration(Math.max(0, (ended === null ? Date.now() : Date.parse(ended)) - Date.parse(started)));
}

const WAITS: Record<Wait["kind"], string> = {
  service: "a service",
  ref: "its ref",
  disk: "room on disk",
  restart: "a host",
  trigger: "its trigger",
  pause: "a resume",
  ceiling: "a ceiling",
  person: "a person",
  conversation: "an earlier turn",
  slot: "a free slot",
};

export function waitInBrief({ waits_for: wait }: Turn): string {
  return wait ? inertLine((wait.kind === "service" && wait.on) || WAITS[wait.kind]) : "";
}

export function turnTitle(turn: Turn): string {
  return (
    inertLine(`${turn.trigger} ${describeScope(turn.scope)}`.trimEnd()) + (isDry(turn) ? " (dry run)" : "")
  );
}

export function outcomeLine(screen: Screen, turn: Turn): string {
  const { usage, refusals, attempts, waits_for: wait } = turn;
  const reason = wait?.detail ?? turn.reason;
  const facts = [
    durationOf(turn),
    attempts > 1 && `${attempts} attempts`,
    wait?.until && `next at ${localTime(wait.until)}`,
    refusals > 0 && `${refusals} refused`,
    turn.reply_status && REPLY_WORDS[turn.reply_status],
    usage &&
      `${usage.input_tokens + usage.cache_read_tokens + usage.cache_write_tokens + usage.output_tokens} tokens`,
    typeof usage?.cost_usd === "number" && `$${usage.cost_usd.toFixed(4)}`,
  ].filter(Boolean);
  const because = reason === null ? "" : `: ${inertLine(reason)}`;
  return `${statusWord(screen, turn.status, LABEL_WIDTH)} ${turn.id}${facts.length > 0 ? ` (${facts.join(", ")})` : ""}${because}`;
}

export function deliveryLine(
  screen: Screen,
  { trigger, status, reason, turn, count = 1 }: DeliveryNote,
): string {
  const detail =
    status === "duplicate" ? `a repeat of ${turn}, so no turn starts` : (reason ?? `queued as ${turn}`);
  return `${statusWord(screen, status, LABEL_WIDTH)} delivery for ${trigger}${count > 1 ? ` (${count} times)` : ""}: ${inertLine(detail)}`;
}

export function printWarnings(screen: Screen, warnings: readonly Problem[]): void {
  for (const warning of warnings)
    screen.line(`${screen.paint("yellow", "warning")} ${inert(formatProblem(warning))}`);
}
