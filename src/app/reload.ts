import { isDeepStrictEqual } from "node:util";
import type { Config } from "../config/config.ts";
import type { Loaded } from "../config/load.ts";

/** What is opened or built once, when the host starts. */
const FIXED_KEYS = [
  "listen",
  "console",
  "data",
  "database",
  "upstream",
  "sandbox",
] as const satisfies (keyof Config)[];

/** A config that has loaded, with the old values of the keys that only a restart changes, and which of those differ. */
export function carryOver(old: Loaded, next: Loaded): { kept: Loaded; needsRestart: string[] } {
  const needsRestart: string[] = FIXED_KEYS.filter(
    (key) => !isDeepStrictEqual(old.config[key], next.config[key]),
  );
  const { proxy } = old.config.upstream;
  if (proxy && "secret" in proxy) {
    const inUse = old.vault.get(proxy.secret);
    if (!needsRestart.includes("upstream") && next.vault.get(proxy.secret) !== inUse)
      needsRestart.push("upstream");
    next.vault.set(proxy.secret, inUse);
  }
  const { database } = old.config;
  if (database) {
    const inUse = old.vault.get(database);
    if (next.config.database && next.vault.get(database) !== inUse) needsRestart.push("database");
    next.vault.set(database, inUse);
  }
  const fixed = Object.fromEntries(FIXED_KEYS.map((key) => [key, old.config[key]]));
  return { kept: { config: { ...next.config, ...fixed }, vault: next.vault }, needsRestart };
}
