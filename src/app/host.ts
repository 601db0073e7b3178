import { EventEmitter } from "node:events";
import { hostname } from "node:os";
import type { Listening } from "../common/http-server/http.ts";
import type { Config } from "../config/config.ts";
import type { Loaded } from "../config/load.ts";
import { protectedPaths } from "../config/protected.ts";
import type { GuestHook } from "../contracts/source.ts";
import { Authority } from "../core/egress/authority.ts";
import { hostClient } from "../core/egress/client.ts";
import { Dialer, type DialerSettings } from "../core/egress/dialer.ts";
import type { InertBody } from "../core/egress/inert-upload.ts";
import { rulebookOf } from "../core/policy/rulebook.ts";
import { BrokeredSandbox } from "../core/run/brokered-sandbox.ts";
import type { TurnHost } from "../core/run/run-turn.ts";
import { Launcher } from "../core/sandbox/launcher.ts";
import { Credentials } from "../core/secrets/credentials.ts";
import { Marks } from "../core/secrets/marks.ts";
import { ownSecrets } from "../core/secrets/own-secrets.ts";
import type { SecretId } from "../core/types/secret.ts";
import type { Trigger } from "../core/types/trigger.ts";
import type { NewTurn, Turn } from "../core/types/turn.ts";
import { sourceIo } from "../engine/admission/io.ts";
import { type Equip, Sources } from "../engine/admission/sources.ts";
import type { HostEvents } from "../engine/events.ts";
import { Presence } from "../engine/hosts/presence.ts";
import type { Reloaded } from "../engine/hosts/sql.ts";
import { withMarks } from "../engine/marked-store.ts";
import { type Foreground, Scheduler } from "../engine/queue/scheduler.ts";
import { Scratch, workspacePart } from "../engine/scratch/scratch.ts";
import { Spares } from "../engine/scratch/spares.ts";
import type { Snapshot } from "../engine/turns/run.ts";
import { BulkheadError, messageOf } from "../lib/errors.ts";
import { installedVersion } from "../lib/install.ts";
import { signingKey } from "../oversight/audit/key.ts";
import { dropOps } from "../oversight/findings/drops-sql.ts";
import { TrafficObserver } from "../oversight/findings/traffic.ts";
import { feedOps } from "../oversight/inbox/feed-sql.ts";
import { OidcProvider } from "../oversight/people/oidc.ts";
import type { PartIo, ServiceIo } from "../plugins/io.ts";
import type { Plugin } from "../plugins/plugin.ts";
import { openStore, type Store } from "../store/store.ts";
import { wakeHosts } from "../store/wake.ts";
import { loginOf } from "../workflows/forge/target.ts";
import type { ConsoleHost } from "./api/site.ts";
import { featuresWith } from "./features.ts";
import { carryOver } from "./reload.ts";
import { sortOldData } from "./store/old-data.ts";
import { claimFolder, joinDatabase } from "./store/one-config.ts";
// The one place that wires the parts together. Every process that runs turns is a host.

/** `config` and `vault` are those now in force. */
export interface Host
  extends Readonly<Loaded>, Omit<PartIo, "config" | "turnUid">, Pick<TurnHost, "secretsOf"> {
  launcher: Launcher;
  /** What a source is given by the config now in force. */
  equip: Equip;
  /** Opens the ports, recovers from any crash, and takes queued turns. `reload` answers `bulkhead reload`, and never rejects. */
  serve(reload?: () => Promise<Reloaded>): Promise<{ hooks: string; console: string }>;
  /** Runs one turn in the foreground. */
  run(trigger: Trigger, turn: NewTurn, foreground?: Foreground): Promise<Turn>;
  /** Puts a config in force for new turns and requests. Resolves to the changed keys that need a restart. */
  reload(next: Loaded): Promise<string[]>;
  /** Runs the `reload` that `serve` was given, after any that is under way. */
  askReload(): void;
  runningTurns(): number;
  marks(): Marks;
  /** Turns that still run after `graceMs`, or when `hurry` fires, are interrupted. */
  close(graceMs?: number, hurry?: AbortSignal): Promise<void>;
}

const NO_RELOAD: Reloaded = {
  error: "This host runs inside another program, which alone can reload it.",
  needs_restart: [],
  warnings: [],
};

interface HostOptions extends Pick<DialerSettings, "resolve"> {
  dialer?: Dialer;
  launcher?: Launcher;
  /** In place of the built-in list. Load the config with the same. */
  plugins?: readonly Plugin[];
  /** Makes the store this config's, though it is another's. */
  takeOver?: boolean;
}

/** If it fails, nothing stays open. */
export async function createHost(loaded: Loaded, options: HostOptions = {}): Promise<Host> {
  const { config, vault } = loaded;
  let opening: Promise<Store> | undefined;
  try {
    const launcher = options.launcher ?? createLauncher(config);
    opening = openStore(config.data, config.database && vault.get(config.database));
    const authority = new Authority(); // while the store's thread opens the database
    const store = await opening;
    const { takeOver = false } = options;
    await claimFolder(config, takeOver);
    await joinDatabase(store, config, takeOver);
    return await wireHost(loaded, launcher, authority, store, options);
  } catch (error) {
    await opening?.then((store) => store.close()).catch(() => undefined); // the first failure is the one to tell
    throw startFailure(error, loaded);
  }
}

function startFailure(error: unknown, { vault }: Loaded): BulkheadError {
  if (error instanceof BulkheadError) return error;
  const cause = vault.redactor.text(messageOf(error));
  return new BulkheadError("start_failed", `The host could not start: ${cause}. Run \`bulkhead doctor\`.`);
}

async function wireHost(
  loaded: Loaded,
  launcher: Launcher,
  authority: Authority,
  unmarked: Store,
  options: HostOptions,
): Promise<Host> {
  await sortOldData(unmarked, loaded.config.triggers);
  const features = featuresWith(options.plugins);
  const rulebook = rulebookOf(features);
  const decoyKey = (await unmarked.run(dropOps.decoyKey)) ?? (await unmarked.run(dropOps.makeDecoyKey));
  const store = withMarks(unmarked, () => current.marks());
  const events = new EventEmitter<HostEvents>();
  const ports: { port: number }[] = [];
  const ownDialer = createDialer(loaded, ports, options.resolve);
  const dialer = options.dialer ?? ownDialer;
  const http = hostClient(dialer);
  const openSandbox: PartIo["openSandbox"] = (spec) =>
    BrokeredSandbox.open({ launcher, authority, dialer, loadInert }, spec);
  const scratch = new Scratch(loaded.config.data, launcher);
  const spares = new Spares(launcher, scratch);
  const openForAgent: TurnHost["openSandbox"] = (spec) =>
    BrokeredSandbox.open({ launcher: spares.launcherFor(spec.parts), authority, dialer, loadInert }, spec);
  const presence = new Presence(store, loaded.config.data);
  const isHealthy = (): Promise<boolean> => presence.isHealthy();
  const wake = (): void => scheduler.wake();

  /** All that follows from one config. A reload makes another, and changes nothing in this one. */
  function snapshotOf({ config, vault }: Loaded): Readonly<Loaded & Snapshot> {
    const credentials = new Credentials(vault, hostClient(ownDialer));
    const ioOf = (reads: Plugin["reads"]): PartIo => ({
      config: only(config, reads),
      store,
      events,
      http,
      dialer,
      openSandbox,
      scratch,
      turnUid: launcher.uid,
      wake,
    });
    const traffic = {
      config: only(config, ["agents", "data"]),
      store,
      events,
      decoyKey,
      trafficOf: rulebook.trafficOf,
      isTrigger: (name: string) => config.triggers.has(name),
      isRemoteServer: (name: string) => config.mcpServers.get(name)?.transport === "http",
    };
    return {
      config,
      vault,
      triggers: config.triggers,
      concurrency: config.concurrency,
      redactor: vault.redactor,
      marks: () => new Marks(decoyKey, vault.redactor.forms),
      host: {
        http,
        openSandbox: openForAgent,
        rulebook,
        grants: config.grants,
        guarded: () => protectedPaths(config),
        secretsOf: (owners) => ownSecrets({ vault, credentials, decoyKey }, owners),
        observe: (running) => new TrafficObserver(running, traffic),
        preflights: features.flatMap(({ preflight, reads }) =>
          preflight ? (running) => preflight(running, ioOf(reads)) : [],
        ),
        parts: [
          () => Promise.resolve(workspacePart(scratch)),
          ...features.flatMap(({ part, reads }): TurnHost["parts"] =>
            part ? [(running, observed) => part(running, ioOf(reads), observed)] : [],
          ),
        ],
      },
    };
  }

  let current = snapshotOf(loaded);
  const scheduler = new Scheduler({
    store,
    events,
    data: loaded.config.data,
    current: () => current,
    sweep() {
      launcher.sweep();
      scratch.sweep();
    },
  });

  /** Work that began before a reload still asks the forge of that time, which must not get another's token. */
  const forgeLogin = async ({ name, forge }: Trigger): Promise<string> => {
    const trigger = current.triggers.get(name);
    if (!trigger || trigger.forge?.api !== forge?.api)
      throw new BulkheadError("forge_missing", `The config no longer binds "${name}" to this forge.`);
    return loginOf(trigger, current.host.secretsOf([`triggers.${name}`]));
  };

  const guestHooks = new Map<string, GuestHook>();
  const equip: Equip = (name) => {
    const { config, vault, marks } = current;
    const takes = features.find((feature) => feature.name === name)?.source?.takes;
    const triggers = [...config.triggers.values()].filter(takes ?? (({ source }) => source === name));
    const secret = (id: SecretId): string => {
      if (triggers.some((one) => `${id}.`.startsWith(`triggers.${one.name}.${name}.`))) return vault.get(id);
      throw new BulkheadError("secret_missing", `The secret at ${id} is not the ${name} source's.`);
    };
    const io = sourceIo(name, {
      store,
      events,
      http,
      dial: (origin, signal) => dialer.dial(origin, true, signal),
      guestHooks,
      redactor: vault.redactor,
      marks,
      secret,
      forgeLogin,
      isHealthy,
      address: config.listen,
      queue: config.queue,
      wake,
      wakeHosts: () => wakeHosts(config.data),
    });
    return [triggers, io];
  };
  const sources = new Sources(
    features.flatMap(({ name, source }) => (source ? { name, source } : [])),
    equip,
  );
  let consolePort: Listening | undefined;
  const background: { close(): Promise<void> }[] = [];

  async function closePorts(): Promise<void> {
    await Promise.all([sources.stop({ hasPort: true }), consolePort?.close()]);
  }

  const host: Host = {
    get config() {
      return current.config;
    },
    get vault() {
      return current.vault;
    },
    store,
    events,
    launcher,
    scratch,
    dialer,
    http,
    equip,
    openSandbox,
    wake,
    secretsOf: (owners) => current.host.secretsOf(owners),
    async serve(reload = () => Promise.resolve(NO_RELOAD)) {
      try {
        const { serveConsole } = await import("./api/server.ts");
        await sources.start({ hasPort: true });
        const hooks = sources.bound?.url ?? "";
        if (sources.bound) ports.push(sources.bound);
        consolePort = await serveConsole(consoleHostOf(host, isHealthy), hooks);
        ports.push(consolePort);
        const urls = { hooks, console: consolePort.url };
        spares.open();
        await scheduler.takeQueue();
        await sources.start({ hasPort: false });
        const ioOf = (reads: Plugin["reads"]): ServiceIo => ({
          get config() {
            return only(current.config, reads);
          },
          get vault() {
            return current.host.secretsOf(["host"]);
          },
          store,
          events,
          http,
          dialer,
          forgeLogin,
          boundUrl: urls.console,
        });
        for (const { service, reads } of features) {
          const started = await service?.(ioOf(reads));
          if (started) background.push(started);
        }
        const facts = {
          machine: hostname(),
          pid: process.pid,
          version: installedVersion(),
          config: current.config.file,
          hooks_url: urls.hooks,
          console_url: urls.console,
        };
        await presence.join(facts, reload);
        return urls;
      } catch (error) {
        await closePorts();
        throw startFailure(error, host);
      }
    },
    run: (trigger, turn, foreground = {}) => scheduler.runNow(trigger, turn, foreground),
    async reload(next) {
      const { kept, needsRestart } = carryOver(current, next);
      // On the record first: a change of policy that cannot be recorded does not happen.
      await store.run(feedOps.noteReload, { file: next.config.file, needsRestart });
      await joinDatabase(store, kept.config, false);
      launcher.hide([next.config.data, ...next.config.secretFiles]);
      kept.vault.shareRedactor(current.vault);
      current = snapshotOf(kept);
      wake();
      await sources.reload();
      return needsRestart;
    },
    askReload: () => presence.reload(),
    marks: () => current.marks(),
    runningTurns: () => scheduler.running,
    async close(graceMs = 0, hurry) {
      await presence.leave();
      await Promise.all([consolePort?.close(), spares.close(), scheduler.close(graceMs, hurry)]);
      // Sources still send what the last turns have left, and store events for the next host.
      await sources.stop({ hasPort: false });
      for (const service of background.splice(0)) await service.close();
      // Last, since many senders of webhooks never try again.
      await sources.stop();
      await Promise.all([store.close(), scratch.close()]);
    },
  };
  return host;
}

function only<Key extends keyof Config>(config: Config, keys: readonly Key[] = []): Pick<Config, Key> {
  return Object.fromEntries(keys.map((key) => [key, config[key]])) as Pick<Config, Key>;
}

async function loadInert(): Promise<InertBody> {
  return (await import("../workflows/markdown/inert.ts")).inertBody;
}

function consoleHostOf(host: Host, isHealthy: ConsoleHost["isHealthy"]): ConsoleHost {
  return {
    isHealthy,
    store: host.store,
    events: host.events,
    config: () => host.config,
    redactor: () => host.vault.redactor,
    auditKey: () => signingKey(host, { create: false }),
    oidcProvider: (settings) => new OidcProvider(settings, host.vault.get(settings.secret), host.http),
  };
}

/** `ports` are those that the host has opened, beside the configured ones. */
export function createDialer(
  { config, vault }: Loaded,
  ports: readonly { port: number }[] = [],
  resolve?: DialerSettings["resolve"],
): Dialer {
  const { proxy, noProxy, ca, silenceMs } = config.upstream;
  return new Dialer({
    resolve,
    proxy: proxy && new URL("url" in proxy ? proxy.url : vault.get(proxy.secret)),
    noProxy,
    ca,
    silenceMs,
    ownPorts: () => [config.listen, config.console, ...ports].map(({ port }) => port),
  });
}

export function createLauncher(config: Config): Launcher {
  return new Launcher({ ...config.sandbox, hidden: [config.file, config.data, ...config.secretFiles] });
}
