import { existsSync } from "node:fs";
import { constants } from "node:os";
import { join } from "node:path";
import type { Command } from "commander";
import { EXIT_OWN_FAILURE, optionsOf } from "../../common/cli/options.ts";
import { errors } from "../../common/cli/terminal.ts";
import { type Loaded, triggerNamed } from "../../config/load.ts";
import { protectedPaths } from "../../config/protected.ts";
import { shellLine } from "../../core/policy/commands/rule.ts";
import { Launcher } from "../../core/sandbox/launcher.ts";
import type { Trigger } from "../../core/types/trigger.ts";
import { UsageError } from "../../lib/errors.ts";
import { isWithin, realPath } from "../../lib/paths.ts";
import { inertLine, list } from "../../lib/text.ts";
import { planManualTurn } from "../cli/commands/run.ts";
import { askedLine } from "../cli/grant-view.ts";
import { outcomeLine } from "../cli/views.ts";
import { createHost } from "../host.ts";
import { ALLOW_FORMS, readAllowance } from "./allow.ts";
import { conversationsOf } from "./conversations.ts";
import { folderPart } from "./part.ts";
import { knownCli, wrapTrigger } from "./program.ts";
import { Refusals } from "./refusals.ts";
import { keySourceFor, loadOwn, loadTrigger, OWN_NAME } from "./settings.ts";
import { joinStreams } from "./terminal.ts";
import { watchUnfinished } from "./unfinished.ts";
import { openWorkspace, refuseUnfit } from "./workspace.ts";

interface WrapOptions {
  trigger?: string;
  allow?: string[];
  payload?: string;
}

export function wrap(command: Command): void {
  command
    .description("run an agent, or any program, in a sandbox on this folder; needs no config")
    .usage("[--trigger NAME] [--allow RULE]... -- COMMAND...")
    .argument("[command...]", "after --: such as claude, codex, opencode or bash")
    .option("--allow <rule>", `also open ${ALLOW_FORMS}`, (rule, rules: string[] = []) => [...rules, rule])
    .option("--trigger <name>", "use the rules, model, secrets and limits of this trigger in the config")
    .option("--payload <file>", "with --trigger: the event that its scope comes from, as JSON")
    .action(async (argv: string[]) => {
      const options = optionsOf<WrapOptions>(command);
      if (argv.length === 0) throw new UsageError("Say what to run, as in `bulkhead wrap -- claude`.");
      if (options.json) throw new UsageError("The output of wrap is the program's own. Remove --json.");
      const namesConfig = command.getOptionValueSource("config") === "cli";
      if (options.trigger === undefined && (namesConfig || options.payload !== undefined))
        throw new UsageError(
          "--config and --payload work only with --trigger NAME. Add that, or remove them.",
        );
      process.exitCode = await runWrapped(argv, options, process.env);
    });
}

async function runWrapped(
  argv: string[],
  options: WrapOptions & { config: string },
  env: NodeJS.ProcessEnv,
): Promise<number> {
  const folder = realPath(process.cwd());
  refuseUnfit(folder);
  const [word = ""] = argv;
  const known = await knownCli(word);
  const allowances = (options.allow ?? []).map(readAllowance);
  const source = options.trigger === undefined ? keySourceFor(word, known?.interactive, env) : undefined;
  const loaded = await (options.trigger === undefined
    ? loadOwn(source, allowances, env)
    : loadTrigger(options.config, options.trigger, allowances, env));
  // No `check` is ever run on what --allow adds.
  for (const { path, message } of loaded.config.warnings)
    if (/\.mounts\b/.test(path)) errors.line(inertLine(`Warning, for a folder that it can read: ${message}`));
  const configured = triggerNamed(loaded.config, options.trigger ?? OWN_NAME);
  const workspace = openWorkspace(folder, protectedPaths(loaded.config), env);

  const shares = [...loaded.config.triggers.values()].flatMap((one) => one.shares);
  const kept =
    known && options.trigger === undefined ? [conversationsOf(known, folder, loaded.config.file)] : [];

  const cancel = new AbortController();
  let signalled: NodeJS.Signals | undefined;
  const streams = joinStreams(() => cancel.abort());
  const wrapped = wrapTrigger(
    configured,
    { argv, known, keyVariable: source?.key, folder, variables: streams.env },
    env,
  );
  // What it prints is passed on, and not kept.
  const trigger = { ...wrapped, limits: { ...wrapped.limits, output: Infinity } };
  const planned = await planManualTurn(loaded, trigger, options, argv);
  const host = await createHost(loaded, { launcher: launcherFor(loaded, folder) });
  const endBy = (signal: NodeJS.Signals): void => ((signalled ??= signal), cancel.abort());
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, endBy);
  // The program cannot see that its reader has left, and would write on.
  process.stdout.on("error", () => endBy("SIGPIPE"));

  const refusals = new Refusals(known?.interactive.doesWithout);
  const problems = new Set<string>();
  host.events.on("entry", (_, entry) => refusals.add(entry));
  host.events.on("problem", (message) => problems.add(inertLine(message)));
  host.events.on("asked", (request) => errors.line(askedLine(errors, request)));
  if (streams.onOpen) errors.line(errors.paint("dim", inertLine(greeting(trigger, folder))));

  const disarm = watchUnfinished(workspace.gitFolders);
  let exitCode: number | undefined;
  const turn = await host
    .run(trigger, planned, {
      signal: cancel.signal,
      stdin: streams.stdin,
      onOutput: streams.onOutput,
      onExit: (code) => (exitCode = code),
      part: (running) => folderPart(running, workspace, shares, streams.onOpen, kept),
    })
    .finally(() => {
      for (const line of disarm()) problems.add(inertLine(line));
      return Promise.all([streams.close(), host.close()]);
    });

  const told = [
    ...problems,
    ...refusals.lines(errors),
    ...(exitCode === undefined && signalled !== "SIGPIPE" ? [outcomeLine(errors, turn)] : []),
  ];
  const record = `The record: bulkhead turns ${turn.id} --config ${shellLine([loaded.config.file])}`;
  if (told.length > 0 || streams.onOpen)
    for (const line of [...told, errors.paint("dim", inertLine(record))]) errors.line(line);
  return exitCode ?? (signalled ? 128 + constants.signals[signalled] : EXIT_OWN_FAILURE);
}

/** A config in the folder stays readable, since git would stumble over a cover. It names secrets, and holds none. */
function launcherFor({ config }: Loaded, folder: string): Launcher {
  const file = isWithin(realPath(config.file), folder) ? [] : [config.file];
  const usualData = [join(folder, ".bulkhead")].filter((path) => existsSync(path));
  return new Launcher({
    ...config.sandbox,
    hidden: [...file, config.data, ...usualData, ...config.secretFiles],
  });
}

function greeting({ agent, rules }: Trigger, folder: string): string {
  const hosts = [
    ...(agent.model ? [new URL(agent.model.url).host] : []),
    ...rules.network.map(({ host }) => host),
  ];
  const open = hosts.length > 0 ? `reach only ${list([...new Set(hosts)], 5)}` : "reach no server";
  return `Bulkhead: it can change ${folder}, and ${open}. Ctrl-] three times ends it.`;
}
