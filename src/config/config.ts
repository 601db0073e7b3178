import type { AudienceRule } from "../audience/audience.ts";
import type { GrantSettings } from "../gate/grant.ts";
import type { ProtectedPath } from "../gate/protected.ts";
import type { GateMode } from "../gate/verdict.ts";
import type { NoticeSettings } from "../notices/config.ts";
import type { PeopleConfig } from "../people/config.ts";
import type { Program } from "../policy/commands/rule.ts";
import type { Rules } from "../policy/policy.ts";
import type { ScopeField } from "../policy/scope.ts";
import type { Condition } from "../policy/when.ts";
import type { ExoSettings } from "../runtimes/exo/settings.ts";
import type { RuntimeName } from "../runtimes/index.ts";
import type { Mount } from "../sandbox/layout.ts";
import type { GitHubApp } from "../secrets/github-app.ts";
import type { SecretUse } from "../secrets/owner.ts";
import type { SecretId } from "../secrets/vault.ts";
import type { SchemeSettings } from "../sources/webhook/settings.ts";
import type { AuditSettings } from "./audit.ts";
import type { McpServer } from "./mcp.ts";
import type { Lookup } from "./lookups.ts";
import type { OmniSettings } from "./omni.ts";
import type { Share } from "../watch/config.ts";
import type { Mode } from "../watch/finding.ts";
import type { Problem } from "./problems.ts";
import type { Retention } from "./schema/audit.ts";
import type { Confirm } from "./schema/confirm.ts";
import type { Address, Price } from "./schema/file.ts";
import type { Limits } from "./schema/trigger.ts";
import type { Tests } from "./tests.ts";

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

/** What a turn needs in order to see programs from outside the system folders. */
export interface Installs {
  mounts: Mount[];
  /** From a name on the turn's PATH to the program's file. */
  links: Record<string, string>;
}

export interface Agent {
  name: string;
  runtime: RuntimeName;
  owner?: string;
  gate: GateMode;
  exo?: ExoSettings;
  sideChannels: Mode;
  /** The runtime's program, the path to start it by, and for `command` its argv. */
  program: Program;
  path: string;
  argv: string[];
  /** Other programs of the runtime, which start with no rule. */
  helpers: Program[];
  installs: Installs;
  /** The `bin` folders of `mounts`, as the turn sees them. */
  binFolders: string[];
  instructions?: { file: string; text: string };
  model?: Model;
}

export interface Model {
  url: string;
  name?: string;
  /** Null for any. */
  allowed: string[] | null;
  key?: SecretId;
}

export interface Trigger {
  name: string;
  agent: Agent;
  webhook?: { settings: SchemeSettings; secrets: SecretId[]; windowMs: number };
  omni?: OmniSettings;
  peer?: { from: string[]; rooms: string[] };
  when: Condition[];
  scope: ScopeField[];
  lookups: Lookup[];
  conversation?: string;
  audience: AudienceRule;
  prompt?: string;
  checkout?: Checkout;
  env: Record<string, string>;
  secrets: ReadonlyMap<string, { id: SecretId; expose: boolean; app?: GitHubApp }>;
  rules: Rules;
  shares: Share[];
  /** The agent's, and those of the programs that the rules name. */
  installs: Installs;
  limits: Limits;
  tests: Tests;
  dryRun: boolean;
}

export interface Checkout {
  url: string;
  ref: string;
  commit?: string;
  base?: string;
  confirm?: Confirm;
  /** Git's file inside the turn. */
  git: string;
  /** The checkout's own policy: git, and fetching from this one repository. */
  rules: Rules;
}
