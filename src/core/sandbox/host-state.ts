// The one guard for every host path that is shown to an agent: shares, mounts and the mounts of an external runtime.
import { statSync } from "node:fs";
import { homedir } from "node:os";
import { dirname } from "node:path";
import { isWithin, realPath } from "../../lib/paths.ts";
import { withParents } from "./layout.ts";

/** Each holds the state of many programs. A folder inside one may be shown. */
const MIXED = ["/etc", "/var/lib", "/var/tmp", "/tmp", "/root", "/home"];
/** Devices, processes and sockets, which work through a read-only mount too. No part may be shown. */
const LIVE = ["/proc", "/sys", "/dev", "/run"];
const REMOVABLE_DISK = /^\/run\/media\/[^/]+\/./;

/** Whether `path` is, or holds, a home or the machine's own state or sockets, under whatever name. */
export function showsHostState(path: string): boolean {
  const real = realPath(path);
  if (LIVE.some((folder) => isWithin(real, realPath(folder))) && !REMOVABLE_DISK.test(real)) return true;
  if (dirname(real) === realPath("/home")) return true;

  // By inode, since a bind mount gives a folder another real path.
  const identity = identityOf(real);
  const holders = [...MIXED, ...LIVE, ...ownHome()].flatMap((folder) => withParents(realPath(folder)));
  return ["/", ...holders].some(
    (folder) => folder === real || (identity !== undefined && identityOf(folder) === identity),
  );
}

function ownHome(): string[] {
  try {
    return [homedir()];
  } catch {
    return []; // a container's uid may have neither an account nor HOME
  }
}

function identityOf(path: string): string | undefined {
  try {
    const { dev, ino } = statSync(path, { bigint: true });
    return `${dev}:${ino}`;
  } catch {
    return undefined; // it is still compared by its path
  }
}
