// The one place that wires the parts together. Every process that runs turns is a host.
import { EventEmitter } from "node:events";
import type { Config } from "../config/config.ts";
import type { Loaded } from "../config/load.ts";
import { Authority } from "../core/egress/authority.ts";
import { hostClient } from "../core/egress/client.ts";
import { Dialer, type DialerSettings } from "../core/egress/dialer.ts";
import type { HostServices } from "../core/run/context.ts";
import { Launcher } from "../core/sandbox/launcher.ts";
import { Credentials } from "../core/secrets/credentials.ts";
import { Marks } from "../core/secrets/marks.ts";
import type { Trigger } from "../core/types/trigger.ts";
import type { NewTurn, Turn } from "../core/types/turn.ts";
import { sortOldData } from "../engine/audiences/settle.ts";
import type { HostEvents } from "../engine/events.ts";
import { watchClock } from "../engine/leases/clock.ts";
import { withMarks } from "../engine/marked-store.ts";
import { type Foreground, Scheduler } from "../engine/queue/scheduler.ts";
import { BulkheadError, messageOf } from "../lib/errors.ts";
import type { Listening } from "../lib/http-server/http.ts";
import { serveAudit } from "../oversight/audit/service.ts";
import { dropOps } from "../oversight/findings/drops-sql.ts";
import { serveNotices } from "../oversight/notices/service.ts";
import { serveChats } from "../plugins/chats/omni/source/source.ts";
import type { Plugin } from "../plugins/plugin.ts";
import { serveWebhooks } from "../plugins/sources/webhook/server.ts";
import { sweepLedger } from "../plugins/tools/shares/crashed.ts";
import { openStore, type Store } from "../store/store.ts";

export interface Host extends HostServices {
  /** Opens the ports, recovers from any crash, and takes queued turns. */
  serve(): Promise<{ hooks: string; console: string }>;
  /** Runs one turn in the foreground. */
  run(trigger: Trigger, turn: NewTurn, foreground?: Foreground): Promise<Turn>;
  /** Listens for chats by the config now in force. */
  reopenChats(): Promise<void>;
  runningTurns(): number;
  /** Turns that still run after `graceMs`, or when `hurry` fires, are interrupted. */
  close(graceMs?: number, hurry?: AbortSignal): Promise<void>;
}

interface HostOptions extends Pick<DialerSettings, "resolve"> {
  dialer?: Dialer;
  /** In place of the built-in list. Load the config with the same. */
  plugins?: readonly Plugin[];
}

/** If it fails, nothing stays open. */
export async function createHost(loaded: Loaded, options: HostOptions = {}): Promise<Host> {
  const { config, vault } = loaded;
  let opening: Promise<Store> | undefined;
  try {
    const launcher = createLauncher(config);
    opening = openStore(config.data, config.database && vault.get(config.database));
    const authority = new Authority();
    return await wireHost(loaded, { launcher, authority, store: await opening }, options);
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
  { config, vault }: Loaded,
  { launcher, authority, store }: Pick<HostServices, "launcher" | "authority" | "store">,
  options: HostOptions,
): Promise<Host> {
  await sortOldData(store, config);
  const ports: Listening[] = [];
  const dialer = createDialer({ config, vault }, ports, options.resolve);
  const events = new EventEmitter<HostEvents>();
  const services: HostServices = {
    config,
    vault,
    store: withMarks(store, () => Marks.of(services)),
    launcher,
    authority,
    dialer: options.dialer ?? dialer,
    http: hostClient(options.dialer ?? dialer),
    credentials: new Credentials(vault, hostClient(dialer)),
    decoyKey: (await store.run(dropOps.decoyKey)) ?? (await store.run(dropOps.makeDecoyKey)),
    events,
    wake: () => scheduler.wake(),
  };
  const scheduler = new Scheduler(services);
  let chats: { close(): Promise<void> } | undefined;
  const background: { close(): Promise<void> }[] = [];

  const open = async (start: (host: HostServices) => Promise<Listening>): Promise<string> => {
    const port = await start(services);
    ports.push(port);
    return port.url;
  };
  // One object, so that every part sees the `config` and `vault` that a reload puts there.
  return Object.assign<HostServices, Omit<Host, keyof HostServices>>(services, {
    async serve() {
      try {
        const { serveConsole } = await import("./api/server.ts");
        const hooks = await open(serveWebhooks);
        const urls = { hooks, console: await open((host) => serveConsole(host, hooks)) };
        await scheduler.takeQueue();
        await sweepLedger(services);
        chats = await serveChats({ ...services });
        background.push(serveNotices(services, urls.console), serveAudit(services), watchClock(services));
        return urls;
      } catch (error) {
        await Promise.all(ports.splice(0).map((port) => port.close()));
        throw startFailure(error, services);
      }
    },
    run: (trigger, turn, foreground = {}) => scheduler.runNow(trigger, turn, foreground),
    async reopenChats() {
      const old = chats;
      if (!old) return;
      // The new listeners come first, so that no message finds nobody listening.
      chats = await serveChats({ ...services });
      await old.close();
    },
    runningTurns: () => scheduler.running,
    async close(graceMs = 0, hurry) {
      await Promise.all([...ports.map((port) => port.close()), scheduler.close(graceMs, hurry)]);
      await chats?.close();
      for (const service of background.splice(0)) await service.close();
      await store.close();
    },
  });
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
