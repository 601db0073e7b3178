import { once } from "node:events";
import { fstatSync } from "node:fs";
import type { Command } from "commander";
import { operatorName, optionsOf } from "../../../common/cli/options.ts";
import { errors, output, printJson } from "../../../common/cli/terminal.ts";
import { localTime, statusWord } from "../../../common/cli/words.ts";
import { Repeats } from "../../../common/repeats.ts";
import type { Config } from "../../../config/config.ts";
import { formatProblem } from "../../../config/problems.ts";
import type { DeliveryNote } from "../../../contracts/source.ts";
import { probeSandbox } from "../../../core/sandbox/probe.ts";
import type { Reloaded } from "../../../engine/hosts/sql.ts";
import { messageOf } from "../../../lib/errors.ts";
import { inertLine } from "../../../lib/text.ts";
import { consoleUrlOf } from "../../../oversight/people/config.ts";
import { createLoginLink, holderNamed } from "../../../oversight/people/credentials.ts";
import { loadToRun } from "../../provide.ts";
import { createHost, type Host } from "../../host.ts";
import { askedLine } from "../grant-view.ts";
import {
  deliveryLine,
  entryLines,
  isRoutineInTerminal,
  outcomeLine,
  printWarnings,
  turnTitle,
} from "../views.ts";

const DRAIN_MS = 30_000;

export function serve(command: Command): void {
  command
    .description("run the host")
    .option("--verbose", "also show what turns are allowed to do (the default on a terminal)")
    .option("--no-login-link", "print no login link, as when others can read the output")
    .option("--take-over", "use a data folder or a database that belongs to another config")
    .action(async () => {
      const options = optionsOf<{ verbose?: boolean; loginLink: boolean; takeOver?: boolean }>(command);
      const { config: file, json, loginLink, verbose = output.isTerminal } = options;
      const loaded = await loadToRun(file, { say: progress(json) });
      warn(loaded.config, json);
      const host = await createHost(loaded, { takeOver: options.takeOver });
      const [stop, hurry] = [new AbortController(), new AbortController()];
      const stopped = once(stop.signal, "abort");
      // Under npm, one Ctrl-C arrives twice: from the terminal, and passed on.
      let firstAt = Infinity;
      const onSignal = (): void =>
        (performance.now() - (firstAt = Math.min(firstAt, performance.now())) > 500 ? hurry : stop).abort();
      for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, onSignal);
      process.on("SIGHUP", () => void (stop.signal.aborted || host.askReload()));
      const repeats = new Repeats();
      try {
        // Better no host than one that accepts events and can run none.
        await probeSandbox(host.launcher);
        if (json) logJson(host, verbose, repeats);
        else logText(host, verbose, repeats);
        const urls = await host.serve(() =>
          reload(host, file, json).catch((error: unknown) => notReloaded(host, error, json)),
        );
        if (json) log("info", "listening", urls);
        else announce(host, urls.hooks, await invitation(host, urls.console, loginLink));
        await stopped;
        if (json) log("info", "stopping", { running: host.runningTurns() });
        else if (host.runningTurns() > 0)
          errors.line(
            `Waiting up to 30s for ${host.runningTurns()} running turns. Signal again to interrupt them.`,
          );
      } finally {
        await host.close(DRAIN_MS, hurry.signal);
        repeats.flush();
      }
    });
}

function progress(json: boolean | undefined): (message: string) => void {
  return (message) => (json ? log("info", "progress", { message }) : errors.line(message));
}

function warn({ warnings }: Config, json: boolean | undefined): void {
  if (!json) printWarnings(errors, warnings);
  else for (const warning of warnings) log("warn", "warning", { message: formatProblem(warning) });
}

async function reload(host: Host, file: string, json: boolean | undefined): Promise<Reloaded> {
  const loaded = await loadToRun(file, { say: progress(json) });
  const needsRestart = await host.reload(loaded);
  warn(loaded.config, json);
  if (json) log(needsRestart.length > 0 ? "warn" : "info", "reloaded", { needs_restart: needsRestart });
  else printReloaded(file, needsRestart);
  const warnings = loaded.config.warnings.map((warning) => host.vault.redactor.text(formatProblem(warning)));
  return { error: null, needs_restart: needsRestart, warnings };
}

function notReloaded({ vault, events }: Host, error: unknown, json: boolean | undefined): Reloaded {
  const lines = [
    "The config was not reloaded, and the old one stays in force.",
    ...messageOf(error).split("\n"),
  ].map((line) => vault.redactor.text(line));
  for (const message of json ? [lines.join(" ")] : lines) events.emit("problem", message);
  return { error: lines.join("\n"), needs_restart: [], warnings: [] };
}

function printReloaded(file: string, needsRestart: string[]): void {
  output.line(`Reloaded ${inertLine(file)}. Turns that are running keep their policy.`);
  for (const key of needsRestart)
    output.line(
      `${output.paint("yellow", "warning")} \`${key}\` changed, and keeps its old value until a restart.`,
    );
}

/** Whoever reads a login link first is an admin, so none goes where logs are known to be kept. */
async function invitation({ config, store }: Host, bound: string, wanted: boolean): Promise<string> {
  const url = consoleUrlOf(config, bound);
  if (config.people) return url;
  const stdout = fstatSync(1);
  const isLogged = stdout.isFile() || process.env.JOURNAL_STREAM === `${stdout.dev}:${stdout.ino}`;
  if (!wanted || isLogged) return `${url} (for a login link, run \`bulkhead console\`)`;
  const by = operatorName();
  const link = await createLoginLink(store, url, holderNamed(config, undefined, by), by);
  return `${link}\n${output.paint("dim", "  The link works once, for 15 minutes. `bulkhead console` prints another.")}`;
}

function announce({ config }: Host, url: string, consoleText: string): void {
  output.line(`${output.paint("bold", "Bulkhead is listening")} on ${url}`);
  for (const { name, webhook, listensTo, peer, starts } of config.triggers.values()) {
    if (webhook)
      output.line(
        `  ${name}: POST ${url}/hooks/${name} ${output.paint("dim", `(${webhook.settings.scheme})`)}`,
      );
    else if (starts && !peer) output.line(`  ${name}: ${listensTo ?? starts}`);
  }
  output.line(`${output.paint("bold", "Console:")} ${consoleText}`);
}

/** Hands on every accepted delivery, and the other deliveries and the problems as far as `repeats` lets them. */
function onNews(
  { events }: Host,
  repeats: Repeats,
  onDelivery: (delivery: DeliveryNote) => void,
  onProblem: (message: string) => void,
): void {
  events.on("delivery", (delivery) => {
    const { trigger, status, code } = delivery;
    if (status === "accepted") {
      // Those of one commit are printed with one write.
      process.stdout.cork();
      process.nextTick(() => process.stdout.uncork());
      return onDelivery(delivery);
    }
    repeats.add(`${trigger} ${status} ${code}`, delivery.count ?? 1, (count) =>
      onDelivery(count > 1 ? { ...delivery, count } : delivery),
    );
  });
  events.on("problem", (message) =>
    repeats.add(message, 1, (count) => onProblem(count > 1 ? `${message} (${count} times)` : message)),
  );
}

function logText(host: Host, verbose: boolean, repeats: Repeats): void {
  const { events } = host;
  const now = (): string => `${localTime(Date.now()).slice(output.isTerminal ? 11 : 0)} `;
  const say = (text: string): void => output.line(output.paint("dim", now()) + text);
  onNews(
    host,
    repeats,
    (delivery) => say(deliveryLine(output, delivery)),
    (message) => errors.line(`${now()}${errors.paint("red", "problem".padEnd(11))} ${inertLine(message)}`),
  );
  events.on("started", (turn) => say(`${statusWord(output, "running", 11)} ${turn.id} ${turnTitle(turn)}`));
  events.on("asked", (request) => say(askedLine(output, request)));
  events.on("waits", (turn) => say(outcomeLine(output, turn)));
  events.on("ended", (turn) => say(outcomeLine(output, turn)));
  events.on("entry", (turn, entry) => {
    if (isRoutineInTerminal(entry) || (!verbose && entry.kind !== "refusal")) return;
    const whose = host.config.concurrency > 1 ? output.paint("dim", ` [${turn.id.slice(-4)}]`) : "";
    const [first, ...rest] = entryLines(output, entry, now());
    for (const line of [first + whose, ...rest]) output.line(line);
  });
}

function log(level: "info" | "warn" | "error", event: string, fields: object): void {
  printJson({ time: new Date().toISOString(), level, event, ...fields }, 0);
}

function logJson(host: Host, verbose: boolean, repeats: Repeats): void {
  const { events } = host;
  onNews(
    host,
    repeats,
    ({ trigger, status, code, reason, turn, count }) =>
      log(status === "refused" ? "warn" : "info", "delivery", { trigger, status, code, reason, turn, count }),
    (message) => log("error", "problem", { message }),
  );
  events.on("started", ({ id, trigger, agent, scope }) =>
    log("info", "started", { turn: id, trigger, agent, scope }),
  );
  events.on("ended", ({ id: turn, trigger, status, reason, refusals, usage }) =>
    log(status === "succeeded" ? "info" : "warn", "ended", {
      turn,
      trigger,
      status,
      reason,
      refusals,
      usage,
    }),
  );
  events.on("waits", ({ id: turn, trigger, attempts, waits_for: waitsFor }) =>
    log("warn", "waits", { turn, trigger, attempts, waits_for: waitsFor }),
  );
  events.on("asked", ({ id, turn, agent, summary }) => log("info", "asked", { id, turn, agent, summary }));
  events.on("entry", ({ id: turn }, entry) => {
    const { kind, summary, data } = entry;
    if (isRoutineInTerminal(entry)) return;
    if (kind === "refusal") log("warn", "refusal", { turn, summary, code: data?.code });
    else if (verbose) log("info", "entry", { turn, kind, summary });
  });
}
