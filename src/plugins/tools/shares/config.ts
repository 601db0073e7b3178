import { statSync } from "node:fs";
import { basename, normalize } from "node:path";
import { z } from "zod";
import type { ConfigContext } from "../../../config/context.ts";
import type { ConfigFacet } from "../../../config/facet.ts";
import type { Path } from "../../../config/problems.ts";
import { builtInRule } from "../../../config/rules.ts";
import { block, count, filledText, labels, name } from "../../../config/schema/fields.ts";
import { allowsOwnCode } from "../../../core/policy/commands/interpreters.ts";
import { labelsOf } from "../../../core/policy/flow.ts";
import { overlap, trace } from "../../../core/run/preflight/writable.ts";
import { showsHostState } from "../../../core/sandbox/host-state.ts";
import { SHARES, SYSTEM_FOLDERS } from "../../../core/sandbox/layout.ts";
import type { Rule } from "../../../core/types/rule.ts";
import type { Agent, Trigger } from "../../../core/types/trigger.ts";
import { isWithin, realPath } from "../../../lib/paths.ts";
import { suggest } from "../../../lib/text.ts";
import { SHARE_MODES, type ShareMode } from "./policy.ts";

declare module "../../../config/schema/file.ts" {
  interface FileInput {
    shares: Record<string, { path: string; label?: string[] }>;
  }
}

declare module "../../../config/schema/allow.ts" {
  interface AllowInput {
    shares: Record<string, ShareMode>;
    listen: number[] | "any";
  }
}

declare module "../../../core/types/trigger.ts" {
  interface Trigger {
    shares: Share[];
  }
}

export interface Share {
  name: string;
  /** Absolute, as configured. Its links are resolved at each turn. */
  path: string;
  mode: ShareMode;
  label?: string[];
}

const fileKeys = {
  shares: z
    .record(
      name,
      block({
        path: filledText.describe("The folder on the host."),
        label: labels.describe(
          "What a turn takes on when this is mounted. `[]` says that it holds nothing private.",
        ),
      }),
    )
    .default({})
    .describe("Host folders that triggers may mount, at /shares/NAME."),
};

const allowKeys = {
  shares: z
    .record(name, z.enum(SHARE_MODES))
    .default({})
    .describe("The shares to mount: read, write, or own (a private subfolder for each agent and audience)."),
  listen: z
    .union([z.array(count(1024, 65535)), z.literal("any")])
    .default([])
    .describe(
      "The fixed ports of the turn's own servers, which are then no finding. `any` covers its Unix sockets too.",
    ),
};

export const sharesConfig: ConfigFacet = {
  keys: () => ({ file: fileKeys, allow: allowKeys }),
  rules: ({ input: { allow } }) => ({ shares: allow.shares, listen: allow.listen }),
  trigger({ file, at, input }, { agent, folders, labels, installs, rules }) {
    const shares = compileShares(file, [...at, "allow", "shares"], input.allow.shares);
    file.protect(`a program of "${agent.name}"`, ...scriptInShare(agent, shares));
    const seen = [...shares.map(({ path }) => path), ...installs.mounts.map(({ source }) => source)];
    return {
      shares,
      folders: [...folders, ...triggerFolders(shares)],
      labels: [...labels, ...labelsOfFolders(file, seen)],
      rules: { ...rules, mcp: rules.mcp?.map((rule) => withMountedLabels(file, rule)) },
    };
  },
};

export function triggerFolders(shares: readonly Share[]): Trigger["folders"] {
  return shares.map(({ path, mode }) => ({ path, writable: mode !== "read" }));
}

/** By folder, so that another name for it, or a mount round it, is no way round a share's label. */
function labelsOfFolders(context: ConfigContext, seen: readonly string[]): Trigger["labels"] {
  return Object.entries(context.input.shares).flatMap(([share, { path, label }]) =>
    label?.length && seen.some((one) => overlap(realPath(one), realPath(context.resolve(path))))
      ? { label, from: `the share ${share}` }
      : [],
  );
}

/** A server can return whatever it mounts, unless its rule has `label: []`. */
function withMountedLabels<R extends Rule & { server: string }>(context: ConfigContext, rule: R): R {
  const seen = context.input.mcp_servers[rule.server]?.mounts.map((mount) => context.resolve(mount)) ?? [];
  const mounted = rule.label?.length === 0 ? [] : labelsOfFolders(context, seen);
  return mounted.length > 0 ? { ...rule, label: labelsOf([rule, ...mounted]) } : rule;
}

function compileShares(context: ConfigContext, at: Path, wanted: Record<string, Share["mode"]>): Share[] {
  const { input, problems } = context;
  return Object.entries(wanted).flatMap(([share, mode]) => {
    const given = Object.hasOwn(input.shares, share) ? input.shares[share] : undefined;
    if (!given) {
      const fix = suggest(share, Object.keys(input.shares));
      problems.missing(["shares", share], [...at, share], `No share is named "${share}". ${fix}`);
      return [];
    }
    const compiled = { name: share, path: context.resolve(given.path), mode, label: given.label };
    const way = trace(compiled.path);
    const fault =
      placeFault(way.real, context.resolve(input.data)) ??
      (mode === "read" ? undefined : viewFault(context, way.real));
    if (fault) problems.error(["shares", share, "path"], fault);
    const clash = clashOf(compiled, way, sharesInUse(context));
    if (clash) problems.error([...at, share], clash);
    return [compiled];
  });
}

function sharesInUse(context: ConfigContext): Share[] {
  const { triggers, shares } = context.input;
  return Object.values(triggers).flatMap(({ allow }) =>
    Object.entries(allow.shares).flatMap(([share, mode]) => {
      const path = shares[share]?.path;
      return path === undefined ? [] : [{ name: share, path: context.resolve(path), mode }];
    }),
  );
}

/** Why the share cannot be mounted from `folder`, where its path now leads. Asked again for each turn. */
export function placeFault(folder: string, data: string): string | undefined {
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory())
    return `${folder} is not a folder. Make it, or correct the path.`;
  if (showsHostState(folder))
    return `${folder} would show a turn the host's own state. Name a folder that holds only what turns need.`;
  if (isWithin(folder, realPath(data)))
    return "This lies in the data folder, which no turn may see. Choose another.";
  return undefined;
}

function viewFault(context: ConfigContext, folder: string): string | undefined {
  const mounted = Object.values(context.input.agents).flatMap(({ mounts }) =>
    mounts.map((mount) => realPath(context.resolve(mount))),
  );
  const view = [...SYSTEM_FOLDERS, ...mounted].find((one) => overlap(folder, one));
  return (
    view &&
    `Turns also see ${view}, where nothing is watched. A share that is written to must lie apart from it.`
  );
}

/** `way` is how the share's path resolves. */
export function clashOf(
  share: Share,
  way: ReturnType<typeof trace>,
  inUse: readonly Share[],
): string | undefined {
  for (const other of new Map(inUse.map((one) => [`${one.mode} ${one.name}`, one])).values()) {
    const outer = realPath(other.path);
    if (share.mode === "own" && other.mode !== "own" && overlap(way.real, outer))
      return `The share "${other.name}" is also used as \`${other.mode}\`, so these subfolders would not be private. Use separate folders.`;
    // An agent could put a link in its place, and the host would mount whatever that leads to.
    if (
      other.mode !== "read" &&
      [way.real, ...way.links].some((path) => path !== outer && isWithin(path, outer))
    )
      return `"${share.name}" lies inside "${other.name}", which agents can write to. Use separate folders.`;
  }
  return undefined;
}

/** As in `command: [bash, /shares/notes/agent.sh]`. Later arguments are the script's data. */
function scriptInShare({ name, program, argv }: Agent, shares: readonly Share[]): string[] {
  const runsScripts =
    /^(ba|da)?sh$/.test(basename(program.file)) || allowsOwnCode(builtInRule(name, program));
  const script = normalize(argv.slice(1).find((arg) => !arg.startsWith("-")) ?? "");
  return shares
    .filter((share) => runsScripts && isWithin(script, `${SHARES}/${share.name}`))
    .map((share) => share.path + script.slice(`${SHARES}/${share.name}`.length));
}
