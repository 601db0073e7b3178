import type { SecretUse } from "../core/secrets/owner.ts";
import type { GrantSettings } from "../core/types/grant.ts";
import type { ProtectedPath } from "../core/types/mount.ts";
import type { SecretId } from "../core/types/secret.ts";
import type { Agent, Trigger } from "../core/types/trigger.ts";
import type { AuditSettings } from "../oversight/audit/config.ts";
import type { Retention } from "../oversight/audit/schema.ts";
import type { NoticeSettings } from "../oversight/notices/config.ts";
import type { PeopleConfig } from "../oversight/people/config.ts";
import type { McpServer } from "../plugins/tools/mcp/config.ts";
import type { Problem } from "./problems.ts";
import type { Address, Price } from "./schema/file.ts";

/** A checked config. Its paths are absolute, and it holds no secret's value. */
export interface Config extends PeopleConfig {
  file: string;
  listen: Address;
  console: Address;
  data: string;
  /** The URL of PostgreSQL. Absent for SQLite. */
  database?: SecretId;
  concurrency: number;
  queue: number;
  chains: { hops: number; turns: number; per_minute: number };
  upstream: Upstream;
  notices: NoticeSettings;
  audit: AuditSettings;
  retention: Retention;
  sandbox: { uid: number; cgroups: boolean };
  prices: ReadonlyMap<string, Price>;
  mcpServers: ReadonlyMap<string, McpServer>;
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
