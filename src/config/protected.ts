import { existsSync, statSync } from "node:fs";
import { basename, join, normalize } from "node:path";
import { allowsOwnCode } from "../core/policy/commands/interpreters.ts";
import { SHARES, SYSTEM_FOLDERS } from "../core/sandbox/layout.ts";
import type { ProtectedPath } from "../core/types/mount.ts";
import type { Trigger } from "../core/types/trigger.ts";
import { installPath } from "../lib/install.ts";
import { isWithin, searchFolders } from "../lib/paths.ts";
import type { Config } from "./config.ts";
import type { ConfigContext } from "./context.ts";
import { builtInRule } from "./rules.ts";

const BUILT_FROM = ["dist", "node_modules", "src", "scripts", "warden", "console", "package.json"];

const SOURCES: readonly ((config: Config) => ProtectedPath[])[] = [
  ({ file }) => [{ path: file, what: "the config", hidden: true }],
  ({ data }) => [{ path: data, what: "the data folder", hidden: true }],
  ({ secretFiles }) => secretFiles.map((path) => ({ path, what: "a secret file", hidden: true })),
  ({ namedPaths }) => namedPaths,
  ({ agents, triggers, mcpServers }) =>
    [
      ...agents.values(),
      ...triggers.values(),
      ...[...mcpServers.values()].filter((server) => "installs" in server),
    ].flatMap(({ name, installs }) =>
      installs.mounts.flatMap(({ source, writable }) =>
        writable ? [] : { path: source, what: `a program of "${name}"` },
      ),
    ),
  ({ triggers }) => [...triggers.values()].flatMap(scriptInShare),
  ({ file }) => ownInstall(file).map((path) => ({ path, what: "Bulkhead's own install" })),
  () => [process.execPath, ...SYSTEM_FOLDERS].map((path) => ({ path, what: "the machine's programs" })),
];

export function protectedPaths(config: Config): ProtectedPath[] {
  return SOURCES.flatMap((source) => source(config));
}

/** The paths that the file names, before any link in them is followed. */
export function namedPaths(context: ConfigContext): ProtectedPath[] {
  const { input, secrets, env } = context;
  const files = (what: string, paths: readonly (string | undefined)[]): ProtectedPath[] =>
    paths.flatMap((path) => (path === undefined ? [] : { path: context.resolve(path), what }));
  const programs = (what: string, [program = "", ...args]: readonly string[] = []): ProtectedPath[] =>
    files(what, [
      // On PATH it may be a link, which leads out of the folders that are protected anyway.
      ...(program.includes("/")
        ? [program]
        : searchFolders(env.PATH)
            .map((folder) => join(folder, program))
            .filter(isFile)),
      ...args.filter((arg) => /^\.\.?\/./.test(arg)),
    ]);
  // It runs on the host, beside the config, and can open a file by any spelling: also in `sh -c`.
  const secretCommand = (what: string, argv: readonly string[]): ProtectedPath[] => {
    const words = argv.slice(1).flatMap((arg) => [arg, ...arg.split(/[\s"'`=;|&<>()]+/)]);
    const named = words.filter((word) => isFile(context.resolve(word)));
    return [...programs(what, argv), ...files(what, named)];
  };
  return [
    ...Object.entries(input.agents).flatMap(([name, agent]) => [
      ...files(`the instructions of "${name}"`, [agent.instructions]),
      ...programs(`a program of "${name}"`, agent.command ?? [agent.binary ?? ""]),
      ...files(`a program of "${name}"`, agent.mounts),
      ...files(`the Exo state of "${name}"`, [
        agent.exo?.root,
        agent.exo?.workdir && join(agent.exo.workdir, ".exo"),
      ]),
    ]),
    ...Object.entries(input.mcp_servers).flatMap(([name, { command }]) =>
      programs(`a program of "${name}"`, command),
    ),
    ...secrets.flatMap(({ source }) =>
      source.kind === "command" ? secretCommand("a program that prints a secret", source.argv) : [],
    ),
    ...Object.entries(input.triggers).flatMap(([name, { omni }]) => [
      ...files(`the attachments of "${name}"`, [omni?.media]),
      ...files(`a NATS certificate of "${name}"`, [omni?.tls?.ca, omni?.tls?.cert]),
    ]),
    ...files("the signed checkpoints", [input.audit.checkpoints?.file]),
    ...files("the trusted certificate authorities", [input.upstream.ca]),
    ...files("a folder on the host's PATH", searchFolders(env.PATH)),
  ];
}

function isFile(path: string): boolean {
  return existsSync(path) && statSync(path).isFile();
}

/** As in `command: [bash, /shares/notes/agent.sh]`. Later arguments are the script's data. */
function scriptInShare({ agent: { name, program, argv }, shares }: Trigger): ProtectedPath[] {
  const runsScripts =
    /^(ba|da)?sh$/.test(basename(program.file)) || allowsOwnCode(builtInRule(name, program));
  const script = normalize(argv.slice(1).find((arg) => !arg.startsWith("-")) ?? "");
  return shares
    .filter((share) => runsScripts && isWithin(script, `${SHARES}/${share.name}`))
    .map((share) => ({
      path: share.path + script.slice(`${SHARES}/${share.name}`.length),
      what: `a program of "${name}"`,
    }));
}

function ownInstall(configFile: string): string[] {
  const root = installPath();
  // A config that is kept in a clone has its shares there too.
  if (isWithin(configFile, root)) return BUILT_FROM.map((name) => join(root, name));
  // As a dependency, it loads the packages beside it.
  return [/^.*?\/node_modules(?=\/)/.exec(root)?.[0] ?? root];
}
