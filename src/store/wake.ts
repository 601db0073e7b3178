import { watch, writeFileSync } from "node:fs";
import { join } from "node:path";

const WAKE_FILE = "wake";

/** Tells the hosts on this data folder that a row changed. They also poll, so a lost call only delays. */
export function wakeHosts(folder: string): void {
  try {
    writeFileSync(join(folder, WAKE_FILE), ".", { mode: 0o600 });
  } catch {
    // The poll covers it.
  }
}

/** Returns a function that stops listening. */
export function onWake(folder: string, listener: () => void): () => void {
  try {
    // The file alone is watched: the folder changes with every commit.
    writeFileSync(join(folder, WAKE_FILE), "", { flag: "a", mode: 0o600 });
    const watcher = watch(join(folder, WAKE_FILE), listener).on("error", () => undefined);
    return () => watcher.close();
  } catch {
    return () => undefined;
  }
}
