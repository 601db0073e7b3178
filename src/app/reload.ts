import { isDeepStrictEqual } from "node:util";
import type { Config } from "../config/config.ts";
import type { Loaded } from "../config/load.ts";
import { Credentials } from "../core/secrets/credentials.ts";
import { feedOps } from "../oversight/inbox/feed-sql.ts";
import type { Host } from "./host.ts";

/** What is opened or built once, when the host starts. */
const FIXED_KEYS = [
  "listen",
  "console",
  "data",
  "database",
  "upstream",
  "sandbox",
] as const satisfies (keyof Config)[];

/**
 * Puts a config that has loaded in force for new turns and requests. Resolves to the keys that
 * changed but keep their old value until a restart.
 */
export async function applyConfig(host: Host, next: Loaded): Promise<string[]> {
  const needsRestart: string[] = FIXED_KEYS.filter(
    (key) => !isDeepStrictEqual(host.config[key], next.config[key]),
  );
  const { proxy } = host.config.upstream;
  if (proxy && "secret" in proxy) {
    const inUse = host.vault.get(proxy.secret);
    if (!needsRestart.includes("upstream") && next.vault.get(proxy.secret) !== inUse)
      needsRestart.push("upstream");
    next.vault.set(proxy.secret, inUse);
  }
  const { database } = host.config;
  if (database) {
    const inUse = host.vault.get(database);
    if (next.config.database && next.vault.get(database) !== inUse) needsRestart.push("database");
    next.vault.set(database, inUse);
  }
  // On the record first: a change of policy that cannot be recorded does not happen.
  await host.store.run(feedOps.noteReload, { file: next.config.file, needsRestart });

  host.launcher.hide([next.config.data, ...next.config.secretFiles]);
  next.vault.shareRedactor(host.vault);
  host.vault = next.vault;
  host.credentials = new Credentials(next.vault, host.http);
  host.config = { ...next.config, ...Object.fromEntries(FIXED_KEYS.map((key) => [key, host.config[key]])) };
  host.wake();
  await host.reopenChats();
  return needsRestart;
}
