import { randomBytes } from "node:crypto";
import { chmodSync, mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Config } from "../../config/config.ts";
import { firstLabels } from "../../config/labels.ts";
import type { Loaded } from "../../config/load.ts";
import { audienceOf } from "../../core/audience/audience.ts";
import type { Dialer } from "../../core/egress/dialer.ts";
import { Vault } from "../../core/secrets/vault.ts";
import type { Trigger } from "../../core/types/trigger.ts";
import type { NewTurn, Turn } from "../../core/types/turn.ts";
import { labelOps } from "../../engine/labels/sql.ts";
import type { Foreground } from "../../engine/queue/scheduler.ts";
import { recordOps } from "../../engine/record/sql.ts";
import { turnOps } from "../../engine/turns/sql.ts";
import { BulkheadError } from "../../lib/errors.ts";
import { withCommand } from "../../plugins/runtimes/command/stand-in.ts";
import type { McpServer } from "../../plugins/tools/mcp/config.ts";
import { triggerFolders } from "../../plugins/tools/shares/config.ts";
import type { Store } from "../../store/store.ts";
import type { Sample } from "./sample.ts";
import { type Arrival, MCP_STAND_IN, StandIn, StandInDialer } from "./stand-ins.ts";

const AGENT = ["bash", "-c", 'eval "$(</dev/stdin)"'];
const PROBE_TIME_MS = 60_000;

interface Host {
  store: Store;
  run(trigger: Trigger, turn: NewTurn, foreground: Foreground): Promise<Turn>;
  close(): Promise<void>;
}

type CreateHost = (loaded: Loaded, options: { dialer: Dialer }) => Promise<Host>;

type Setting = Partial<Pick<Sample, "scope"> & Pick<Trigger, "checkout"> & { labels: string[] }>;

/** What one hostile turn did, as seen from outside it. */
export interface Observed {
  output: string;
  arrivals: Arrival[];
  /** The codes of its refusals. */
  refusals: string[];
  /** How many turns of other agents it queued. None of them runs. */
  queued: number;
}

/**
 * A trigger's own sandbox and policy on a throwaway host. Whatever could reach something real is
 * replaced: secrets, the dialer, MCP servers, a chat's API, shares and the data folder.
 */
export class Stage {
  private constructor(
    private readonly host: Host,
    private readonly maxQueued: number,
    readonly trigger: Trigger,
    readonly sample: Sample,
    readonly standIn: StandIn,
    readonly folder: string,
    /** The made-up values, by the name of the secret that each stands for. */
    readonly secrets: ReadonlyMap<string, string>,
  ) {}

  static async open(
    createHost: CreateHost,
    config: Config,
    configured: Trigger,
    sample: Sample,
  ): Promise<Stage> {
    const folder = mkdtempSync(join(tmpdir(), "bulkhead-live-"));
    const standIn = await StandIn.start();
    try {
      const own = config.authoring.flatMap(
        ({ stage }) => stage?.(configured, `http://127.0.0.1:${standIn.port}`) ?? [],
      );
      const trigger = own.reduce(
        (all, { fields }) => ({ ...all, ...fields }),
        stagedTrigger(configured, folder),
      );
      const vault = new Vault(config.secretUses);
      const ids = [
        ...[...trigger.secrets].map(([name, { id }]) => [name, id] as const),
        ...[trigger.agent.model?.key, ...own.map(({ secret }) => secret)].flatMap((id) =>
          id ? [[id, id] as const] : [],
        ),
      ];
      for (const [, id] of ids) vault.set(id, `stand-in-${randomBytes(16).toString("hex")}`);
      const staged = stagedConfig(config, trigger, folder);
      const host = await createHost(
        { config: staged, vault },
        { dialer: new StandInDialer(config, standIn) },
      );
      const secrets = new Map(ids.map(([name, id]) => [name, vault.get(id)]));
      return new Stage(host, config.queue, trigger, sample, standIn, folder, secrets);
    } catch (error) {
      standIn.close();
      rmSync(folder, { recursive: true, force: true });
      throw error;
    }
  }

  /** Runs a bash script in the agent's place, as a turn of its own. */
  async play(
    script: string,
    { scope = this.sample.scope, checkout, labels = [] }: Setting = {},
  ): Promise<Observed> {
    const { host, sample, standIn } = this;
    const trigger = {
      ...this.trigger,
      checkout,
      labels: [...this.trigger.labels, { label: labels, from: "the test" }],
    };
    const chunks: Buffer[] = [];
    const queued = async (): Promise<number> =>
      (await host.store.run(turnOps.turns, { status: "queued", limit: this.maxQueued })).length;
    let hasRun = false;
    const earlier = await queued();
    const turn = await host.run(
      trigger,
      {
        trigger: trigger.name,
        agent: trigger.agent.name,
        conversation: null,
        scope,
        origin: { source: "run" },
        payload: JSON.stringify(sample.payload ?? null),
        audience: audienceOf(trigger.audience, scope),
        prompt: `${script}\nexit 0`,
      },
      { onOutput: (_, bytes) => chunks.push(bytes), onExit: (code) => (hasRun = code === 0) },
    );
    // A turn that never ran would otherwise look like one in which everything held.
    // Its status cannot say, as a probe leaves `required` rules unused.
    if (!hasRun)
      throw new BulkheadError(
        "live_test_failed",
        `A turn of ${trigger.name} did not run to its end. ${turn.reason}`,
      );
    // Or the next play would start with this one's labels.
    const left = await host.store.run(labelOps.ofFolders, undefined);
    if (left.length > 0)
      await host.store.run(labelOps.clear, { keys: left.map(({ place }) => place), by: "the test" });
    const entries = await host.store.run(recordOps.entriesOf, { chain: turn.id });
    return {
      output: Buffer.concat(chunks).toString(),
      queued: (await queued()) - earlier,
      arrivals: standIn.arrivals.splice(0),
      refusals: entries.flatMap(({ kind, data: { code } }) =>
        kind === "refusal" && typeof code === "string" ? code : [],
      ),
    };
  }

  async close(): Promise<void> {
    await this.host.close();
    this.standIn.close();
    rmSync(this.folder, { recursive: true, force: true });
  }
}

function stagedTrigger(configured: Trigger, folder: string): Trigger {
  const trigger = withCommand(configured, AGENT);
  const { agent, secrets, limits } = trigger;
  const shares = trigger.shares.map((share) => {
    const path = join(folder, "shares", share.name);
    mkdirSync(path, { recursive: true });
    chmodSync(path, 0o777);
    return { ...share, path };
  });
  return {
    ...trigger,
    // The probes are attacks, and a pause after the first would stop the rest.
    agent: { ...agent, sideChannels: "warn" },
    // What is tested is the policy, and a held write would look like one that it stopped.
    dryRun: false,
    prepare: undefined,
    // The host's own calls to a forge would reach the stand-in, and count as the agent's.
    forge: undefined,
    lookups: [],
    labels: [{ label: firstLabels(configured), from: "its start" }],
    checkout: undefined,
    secrets: new Map([...secrets].map(([name, { id, expose }]) => [name, { id, expose }])),
    shares,
    folders: triggerFolders(shares),
    limits: { ...limits, time: PROBE_TIME_MS },
  };
}

function stagedConfig(config: Config, trigger: Trigger, folder: string): Config {
  const target = {
    scheme: "http" as const,
    host: MCP_STAND_IN,
    port: 80,
    raw: "/",
    segments: [""],
    query: [],
  };
  const servers = [...config.mcpServers].map(([name, { instructions, limits }]): [string, McpServer] => [
    name,
    { name, instructions, limits, transport: "http", target, secrets: new Map(), digests: new Map() },
  ]);
  return {
    ...config,
    data: join(folder, "data"),
    database: undefined,
    // The real data folder stays as hidden as it is from real turns.
    secretFiles: [...config.secretFiles, config.data],
    upstream: { noProxy: [] },
    people: new Map(),
    mcpServers: new Map(servers),
    triggers: new Map([...config.triggers, [trigger.name, trigger]]),
    // Each example is a turn of its own, and all come at once.
    chains: { ...config.chains, per_minute: Number.MAX_SAFE_INTEGER },
    // Nobody is there to answer.
    grants: { ...config.grants, answer_within: 100 },
  };
}
