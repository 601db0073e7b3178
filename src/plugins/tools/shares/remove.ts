// An agent made all that is in an `own` folder, and a new turn can be changing it even now.
// So each step goes through an open folder, and none follows a link.
import {
  chmodSync,
  closeSync,
  constants,
  lstatSync,
  openSync,
  readdirSync,
  renameSync,
  rmdirSync,
  unlinkSync,
} from "node:fs";
import { join } from "node:path";
import type { Trigger } from "../../../core/types/trigger.ts";
import { BulkheadError, codeOf } from "../../../lib/errors.ts";
import { newId } from "../../../lib/ids.ts";
import { realPath } from "../../../lib/paths.ts";
import { O_PATH } from "./shares.ts";

/** Removes the folders of these names from every `own` share, and returns the paths of those that there were. */
export function removeOwnFolders(triggers: readonly Trigger[], names: readonly string[]): string[] {
  const owned = triggers.flatMap(({ shares }) => shares).filter(({ mode }) => mode === "own");
  const shares = [...new Set(owned.map(({ path }) => realPath(path)))];
  return shares
    .flatMap((share) => names.map((name) => join(share, name)))
    .filter((path) => {
      try {
        return remove(path);
      } catch (error) {
        throw new BulkheadError(
          "folder_unremovable",
          `${path} cannot be removed (${codeOf(error)}), so the conversation is still stored. Run this again as the host's user.`,
        );
      }
    });
}

function remove(path: string): boolean {
  const found = lstatSync(path, { throwIfNoEntry: false });
  if (!found) return false;
  if (found.isDirectory()) {
    within(path, empty);
    rmdirSync(path);
  } else unlinkSync(path);
  return true;
}

/** Moves each inner folder to the top before it enters it, so that depth costs nothing. */
function empty(top: string): void {
  const folders = [""];
  for (const folder of folders) {
    const clear = (open: string): void => {
      for (const name of readdirSync(open, "buffer")) {
        const path = Buffer.concat([Buffer.from(`${open}/`), name]);
        if (!lstatSync(path).isDirectory()) unlinkSync(path);
        else {
          const moved = newId("d");
          within(path, () => renameSync(path, join(top, moved)));
          folders.push(moved);
        }
      }
    };
    if (folder === "") clear(top);
    else {
      within(join(top, folder), clear);
      rmdirSync(join(top, folder));
    }
  }
}

/** `work` gets a path that stays with this very folder. The agent may have taken away its permissions. */
function within(path: string | Buffer, work: (open: string) => void): void {
  const fd = openSync(path, O_PATH | constants.O_DIRECTORY | constants.O_NOFOLLOW);
  try {
    const open = `/proc/self/fd/${fd}`;
    chmodSync(open, 0o700);
    work(open);
  } finally {
    closeSync(fd);
  }
}
