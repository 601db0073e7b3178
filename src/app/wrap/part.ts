import { statSync } from "node:fs";
import { relative } from "node:path";
import type { RunningTurn, TurnPart } from "../../core/run/part.ts";
import { overlap } from "../../core/run/preflight/writable.ts";
import { HOME, SHARES, WORKSPACE } from "../../core/sandbox/layout.ts";
import type { Extension } from "../../core/sandbox/spec.ts";
import { ProtocolError } from "../../core/sandbox/wire.ts";
import { isWithin, realPath } from "../../lib/paths.ts";
import type { Share } from "../../plugins/tools/shares/config.ts";
import { RULE_KINDS } from "./patterns.ts";
import { WrapMessage } from "./wire.ts";
import type { Workspace } from "./workspace.ts";

const FILE_REFUSED = "file_guarded";

/** In the order of `enum reason` in `warden/wrap/guard.c`. */
const REASONS = [
  "Tools obey it unasked.",
  "A link or a moved folder there could stand in for a file that tools obey.",
  "It has a second name, which may be guarded or lie outside the folder.",
  "It may lead to a program outside the sandbox.",
  "A folder that cannot be read through cannot be moved.",
];

const INSTRUCTIONS =
  "The folder that you start in is the user's own. In it, files that tools obey unasked are read-only: git's config " +
  "and hooks, agents' and editors' settings, .envrc and bulkhead.yaml. Make new repositories under /tmp.";

/** A writable folder of the host's. It is mounted at `target`, and shown at each of `views` too. */
export interface HostFolder {
  source: string;
  target: string;
  views: string[];
}

/** The folder keeps its path, since files in it often hold that. It is at /workspace too. */
export function pathInTurn(folder: string): string {
  return isWithin(folder, WORKSPACE) ? WORKSPACE : folder;
}

/**
 * Mounts the workspace at its own path, and has the warden guard it. `onOpen` gets the way to the warden.
 * For labels it is like a `write` share, and has those of the `shares` that it overlaps.
 */
export function folderPart(
  { door }: RunningTurn,
  { path, repository, rules, gitIdentity }: Workspace,
  shares: readonly Share[],
  onOpen?: Extension["open"],
  others: readonly HostFolder[] = [],
): TurnPart {
  const folders = [
    { source: path, target: WORKSPACE, views: pathInTurn(path) === WORKSPACE ? [] : [path] },
    ...(repository ? [{ source: repository, target: `${SHARES}/.repository`, views: [repository] }] : []),
    ...others,
  ];
  return {
    mounts: folders.map(({ source, target }) => {
      const { dev, ino } = statSync(source, { bigint: true });
      return { source, target, writable: true, share: { identity: `${dev}:${ino}` } };
    }),
    files: { [`${HOME}/.gitconfig`]: gitIdentity },
    extension: {
      open(send) {
        for (const { source, target, views } of folders) send(WrapMessage.Folder, target, source, views);
        for (const { kind, pieces } of rules) send(WrapMessage.Rule, RULE_KINDS.indexOf(kind), pieces);
        onOpen?.(send);
      },
      receive(frame) {
        const [file, reason] =
          frame.type === WrapMessage.Guarded ? [frame.text(), REASONS[frame.number()]] : [];
        if (file === undefined || !reason) throw new ProtocolError(`unknown message ${frame.type}`);
        void door.turnAway(`change ${relative(path, file) || "."}`, FILE_REFUSED, reason);
      },
    },
    instructions: INSTRUCTIONS,
    async beforeAgent() {
      for (const { source } of folders) {
        for (const { name, path: shared, label } of shares)
          if (overlap(source, realPath(shared))) await door.labels?.take(label, `the share ${name}`);
        await door.labels?.hold({
          key: `${source}/`,
          name: `the folder ${source}`,
          reads: true,
          accepts: "all",
        });
      }
    },
  };
}
