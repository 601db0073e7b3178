import { join } from "node:path";
import type { Config } from "../config/config.ts";
import type { ConfigContext } from "../config/context.ts";
import { installPath } from "../lib/install.ts";
import { isWithin, searchFolders } from "../lib/paths.ts";
import { SYSTEM_FOLDERS } from "../sandbox/layout.ts";

/** Something that a later turn loads or the host runs. The path is as it was written, links and all. */
export interface ProtectedPath {
  path: string;
  what: string;
  /** No turn may read it either. */
  hidden?: true;
}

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
      program.includes("/") ? program : undefined,
      ...args.filter((arg) => /^\.\.?\/./.test(arg)),
    ]);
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
      source.kind === "command" ? programs("a program that prints a secret", source.argv) : [],
    ),
    ...files("the signed checkpoints", [input.audit.checkpoints?.file]),
    ...files("the trusted certificate authorities", [input.upstream.ca]),
    ...files("a folder on the host's PATH", searchFolders(env.PATH)),
  ];
}

function ownInstall(configFile: string): string[] {
  const root = installPath();
  // A config that is kept in a clone has its shares there too.
  if (isWithin(configFile, root)) return BUILT_FROM.map((name) => join(root, name));
  // As a dependency, it loads the packages beside it.
  return [/^.*?\/node_modules(?=\/)/.exec(root)?.[0] ?? root];
}
