import type { SecretUse } from "../core/secrets/owner.ts";
import type { GrantSettings } from "../core/types/grant.ts";
import type { ProtectedPath } from "../core/types/mount.ts";
import type { SecretId } from "../core/types/secret.ts";
import type { Agent, Trigger } from "../core/types/trigger.ts";
import type { Problem } from "./problems.ts";
import type { Address, Price } from "./schema/file.ts";

/** A checked config. Its paths are absolute, and it holds no secret's value. Plug-ins add their own fields. */
export interface Config {
  file: string;
  listen: Address;
  console: Address;
  data: string;
  /** The URL of PostgreSQL. Absent for SQLite. */
  database?: SecretId;
  concurrency: number;
  queue: number;
  upstream: Upstream;
  sandbox: { uid: number; cgroups: boolean };
  prices: ReadonlyMap<string, Price>;
  agents: ReadonlyMap<string, Agent>;
  triggers: ReadonlyMap<string, Trigger>;
  secretUses: ReadonlyMap<SecretId, SecretUse>;
  secretFiles: string[];
  namedPaths: ProtectedPath[];
  grants: GrantSettings;
  warnings: Problem[];
}

export interface Upstream {
  proxy?: { url: string } | { secret: SecretId };
  noProxy: string[];
  /** PEM text. */
  ca?: string;
  silenceMs?: number;
}
