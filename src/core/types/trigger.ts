import type { Confirm } from "../../config/schema/confirm.ts";
import type { Limits } from "../../config/schema/trigger.ts";
import type { Tests } from "../../config/tests.ts";
import type { Mode } from "../../oversight/findings/finding.ts";
import type { OmniSettings } from "../../plugins/chats/omni/config.ts";
import type { GitHubApp } from "../../plugins/forges/github/app.ts";
import type { ExoSettings } from "../../plugins/runtimes/exo/settings.ts";
import type { RuntimeName } from "../../plugins/runtimes/index.ts";
import type { SchemeSettings } from "../../plugins/sources/webhook/settings.ts";
import type { Share } from "../../plugins/tools/shares/config.ts";
import type { AudienceRule } from "./audience.ts";
import type { Program } from "./exec.ts";
import type { Mount } from "./mount.ts";
import type { GateMode } from "./observation.ts";
import type { Rules } from "./policy.ts";
import type { NetworkRule } from "./request.ts";
import type { Condition, ScopeField } from "./scope.ts";
import type { SecretId } from "./secret.ts";

/** A scope value that the host asks for. Its `from` is a path into the answer. */
export interface Lookup extends ScopeField {
  /** With its placeholders still open. */
  url: string;
  rule: NetworkRule;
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
