// The host's side of the shares: what to mount, and the ledger that `warden/ledger.c` keeps.
import { chownSync, existsSync, mkdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { BulkheadError, codeOf } from "../lib/errors.ts";
import { sha256 } from "../lib/ids.ts";
import { realPath } from "../lib/paths.ts";
import { LEDGER, type Mount, SHARES, withParents, type Zones } from "../sandbox/layout.ts";
import type { Observer } from "../sandbox/sightings.ts";
import type { Share } from "./config.ts";
import { agentOf } from "./party.ts";

/** A chat's id comes from outsiders, so it is no part of a path. */
export function ownFolderName(party: string): string {
  return party === agentOf(party) ? party : `${agentOf(party)}@${sha256(party).slice(0, 32)}`;
}

export function mountShare({ name, path, mode }: Share, party: string): Mount {
  const folder = realPath(path);
  const source = mode === "own" ? join(folder, ownFolderName(party)) : folder;
  try {
    const { uid, gid } = statSync(folder);
    if (mode === "own" && mkdirSync(source, { recursive: true, mode: 0o700 }) && process.getuid?.() === 0)
      chownSync(source, uid, gid);
  } catch (error) {
    const cause = `The share "${name}" cannot be used (${codeOf(error)})`;
    throw new BulkheadError("share_unusable", `${cause}. Make ${path} a folder of the host's user.`);
  }
  return {
    source,
    target: `${SHARES}/${name}`,
    writable: mode !== "read",
    share: mode === "own" ? {} : { zones: zonesOf(folder) },
  };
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
