import { once } from "node:events";
import type { Command } from "commander";
import { loadConfig } from "../../config/load.ts";
import { createHost, type Host } from "../../host.ts";
import { inertLine } from "../../lib/text.ts";
import { probeSandbox } from "../../sandbox/probe.ts";
import { askedLine } from "../grant-view.ts";
import { optionsOf } from "../options.ts";
import { errors, output, printJson } from "../terminal.ts";
import {
  deliveryLine,
  entryLines,
  isRoutine,
  localTime,
  outcomeLine,
  printWarnings,
  statusWord,
  turnTitle,
} from "../views.ts";

const DRAIN_MS = 30_000;

export function serve(command: Command): void {
  command
    .description("run the host")
    .option("--verbose", "also show what turns are allowed to do (the default on a terminal)")
    .action(async () => {
      const { config: file, json, verbose = output.isTerminal } = optionsOf<{ verbose?: boolean }>(command);
      const loaded = await loadConfig(file);
      printWarnings(errors, loaded.config.warnings);
      const host = await createHost(loaded);
      const [stop, hurry] = [new AbortController(), new AbortController()];
      const stopped = once(stop.signal, "abort");
      // Under npm, one Ctrl-C arrives twice: from the terminal, and passed on.
      let firstAt = Infinity;
      const onSignal = (): void =>
        (performance.now() - (firstAt = Math.min(firstAt, performance.now())) > 500 ? hurry : stop).abort();
      for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, onSignal);
      try {
        // Better no host than one that accepts events and can run none.
        await probeSandbox(host.launcher);
        if (json) logJson(host);
        else logText(host, verbose);
        const urls = await host.serve();
        if (json) printJson({ event: "listening", ...urls }, 0);
        else announce(host, urls.hooks);
        await stopped;
        if (host.runningTurns() > 0)
          errors.line(
            `Waiting up to 30s for ${host.runningTurns()} running turns. Signal again to interrupt them.`,
          );
      } finally {
        await host.close(DRAIN_MS, hurry.signal);
      }
    });
}

function announce({ config }: Host, url: string): void {
  output.line(`${output.paint("bold", "Bulkhead is listening")} on ${url}`);
  for (const { name, webhook, omni } of config.triggers.values()) {
    if (omni) output.line(`  ${name}: Omni's chats, on ${omni.nats.servers.join(", ")}`);
    if (webhook)
      output.line(
        `  ${name}: POST ${url}/hooks/${name} ${output.paint("dim", `(${webhook.settings.scheme})`)}`,
      );
  }
}

function logText({ events, config }: Host, verbose: boolean): void {
  const now = (): string => `${localTime(Date.now()).slice(output.isTerminal ? 11 : 0)} `;
  const say = (text: string): void => output.line(output.paint("dim", now()) + text);
  events.on("delivery", (delivery) => say(deliveryLine(output, delivery)));
  events.on("started", (turn) => say(`${statusWord(output, "running", 11)} ${turn.id} ${turnTitle(turn)}`));
  events.on("asked", (request) => say(askedLine(output, request)));
  events.on("ended", (turn) => say(outcomeLine(output, turn)));
  events.on("problem", (message) =>
    errors.line(`${now()}${errors.paint("red", "problem".padEnd(11))} ${inertLine(message)}`),
  );
  events.on("entry", (turn, entry) => {
    if (isRoutine(entry) || (!verbose && entry.kind !== "refusal")) return;
    const whose = config.concurrency > 1 ? output.paint("dim", ` [${turn.id.slice(-4)}]`) : "";
    const [first, ...rest] = entryLines(output, entry, now());
    for (const line of [first + whose, ...rest]) output.line(line);
  });
}

function logJson({ events }: Host): void {
  const log = (event: string, fields: object): void =>
    printJson({ time: new Date().toISOString(), event, ...fields }, 0);
  events.on("delivery", ({ trigger, status, code, reason, turn, count }) =>
    log("delivery", { trigger, status, code, reason, turn, count }),
  );
  events.on("started", ({ id, trigger, agent, scope }) =>
    log("started", { turn: id, trigger, agent, scope }),
  );
  events.on("ended", ({ id, trigger, status, reason, refusals, usage }) =>
    log("ended", { turn: id, trigger, status, reason, refusals, usage }),
  );
  events.on("asked", ({ id, turn, agent, summary }) => log("asked", { id, turn, agent, summary }));
  events.on("problem", (message) => log("problem", { message }));
  events.on("entry", (turn, { kind, summary, data }) => {
    if (kind === "refusal" && !data?.routine) log("refusal", { turn: turn.id, summary, code: data?.code });
  });
}
