// The host's side of the shares: what to mount, and the ledger that `warden/watch/ledger.c` keeps.
import {
  chownSync,
  closeSync,
  constants,
  existsSync,
  fstatSync,
  lchownSync,
  mkdirSync,
  openSync,
  readlinkSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import type { Config } from "../../../config/config.ts";
import { trace, wasObserved } from "../../../core/run/preflight/writable.ts";
import { LEDGER, SHARES, withParents } from "../../../core/sandbox/layout.ts";
import type { Observer } from "../../../core/sandbox/sightings.ts";
import type { Mount, Zones } from "../../../core/types/mount.ts";
import type { Observation } from "../../../core/types/observation.ts";
import { BulkheadError, codeOf } from "../../../lib/errors.ts";
import { sha256 } from "../../../lib/ids.ts";
import { realPath } from "../../../lib/paths.ts";
import { clashOf, placeFault, type Share } from "./config.ts";

export const O_PATH = 0o10000000;

/** Any path may have changed since the config was loaded, and since the gate read it. */
export function mountShare(
  config: Pick<Config, "data" | "triggers">,
  observed: Observation,
  share: Share,
  ownFolder: string,
): Mount {
  const { name, path, mode } = share;
  const unusable = (cause: string) =>
    new BulkheadError("share_unusable", `The share "${name}" cannot be used. ${cause}`);
  const way = trace(path);
  const folder = way.real;
  const inUse = [...config.triggers.values()].flatMap(({ shares }) => shares);
  const fault = placeFault(folder, config.data) ?? clashOf(share, way, inUse);
  if (fault) throw unusable(fault);
  if (mode !== "read" && !wasObserved(observed, folder))
    throw unusable(
      `${path} came to lead to ${folder} after the gate had checked it. Find out what changed it.`,
    );

  const source = mode === "own" ? join(folder, ownFolder) : folder;
  let identity;
  try {
    const { uid, gid } = statSync(folder);
    if (mode === "own" && mkdirSync(source, { recursive: true, mode: 0o700 }) && process.getuid?.() === 0)
      lchownSync(source, uid, gid);
    identity = identityOf(source);
  } catch (error) {
    throw unusable(`Make ${path} a folder of the host's user (${codeOf(error)}).`);
  }
  if (!identity) throw unusable(`${source} is a link. Put a folder in its place.`);
  return {
    source,
    target: `${SHARES}/${name}`,
    writable: mode !== "read",
    share: mode === "own" ? { identity } : { identity, zones: zonesOf(folder) },
  };
}

/** Undefined if a link is on the way. The warden compares it with what was mounted. */
function identityOf(folder: string): string | undefined {
  const fd = openSync(folder, O_PATH | constants.O_DIRECTORY);
  try {
    const { dev, ino } = fstatSync(fd, { bigint: true });
    return readlinkSync(`/proc/self/fd/${fd}`) === folder ? `${dev}:${ino}` : undefined;
  } finally {
    closeSync(fd);
  }
}

/** A write shows in the shares that hold its share, and in those that its share holds. A folder is known by its inode. */
function zonesOf(folder: string): Zones {
  const inodes = withParents(folder).map((path) => statSync(path, { bigint: true }).ino);
  const zones = (role: string): number[] =>
    inodes.map((inode) => parseInt(sha256(`${role} ${inode}`).slice(0, 8), 16));
  const [at, under] = [zones("at"), zones("under")];
  return { seen: [...at, ...under.slice(-1)], shown: [...under, ...at.slice(-1)] };
}

export class Ledger {
  readonly mount: Mount;

  /** `uid` is that of turns, where it is not the host's. */
  constructor(
    data: string,
    uid: number | undefined,
    readonly identity: NonNullable<Observer["ledger"]>,
  ) {
    this.mount = { source: join(realPath(data), "ledger"), target: LEDGER, writable: true };
    mkdirSync(this.mount.source, { recursive: true, mode: 0o700 });
    if (uid !== undefined) chownSync(this.mount.source, uid, uid);
  }

  /** From now on, a change to this turn's files is someone else's. */
  end(): void {
    const { party, turn, denies } = this.identity;
    const stamp = join(this.mount.source, turn);
    if (existsSync(stamp)) writeFileSync(stamp, ".");
    rmSync(join(this.mount.source, "live", `${denies ? "d" : "w"}-${party}-${turn}`), { force: true });
  }
}
