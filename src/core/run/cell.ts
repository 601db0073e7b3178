import type { Socket } from "node:net";
import { realPath } from "../../lib/paths.ts";
import type { Meter } from "../../plugins/tools/model/meter.ts";
import { withoutShareWrites } from "../../plugins/tools/shares/dry-run.ts";
import type { Door } from "../door/door.ts";
import { HttpBroker } from "../egress/broker.ts";
import { CLIENT_ENV, clientFiles } from "../egress/clients.ts";
import { allowsAnyProgram } from "../policy/commands/exec.ts";
import { commandDoor } from "../sandbox/commands.ts";
import { BASE_ENV, LINKED_BIN, SYSTEM_PATH, WARDEN, WORKSPACE } from "../sandbox/layout.ts";
import { Sandbox } from "../sandbox/sandbox.ts";
import type { SandboxLimits, Step, StepSpec } from "../sandbox/spec.ts";
import type { Owner } from "../secrets/owner.ts";
import type { Installs, Trigger } from "../types/trigger.ts";
import type { HostServices, TurnPart } from "./context.ts";

/** Where /bin is a link to /usr/bin, a search of both would try a refused program twice. */
const DISTINCT_PATH = SYSTEM_PATH.filter(
  (folder) => realPath(folder) === folder || !SYSTEM_PATH.includes(realPath(folder)),
);

export interface CellSpec {
  host: HostServices;
  /** Of the program that the sandbox is for. The parts ask here, so no other phase reaches them. */
  door: Door;
  installs: Installs;
  /** Put on PATH, before the system folders. */
  binFolders: readonly string[];
  secrets: Trigger["secrets"];
  /** Whose secrets are its own. */
  owners: readonly Owner[];
  model?: { key: string | undefined; meter: Meter };
  limits: SandboxLimits;
  parts: readonly TurnPart[];
  signal: AbortSignal;
  stop(error: Error): void;
}

export type CellStep = Pick<StepSpec, "file" | "argv" | "env" | "onOutput"> & { folder?: string };

/** A sandbox with its brokers. It outlives phases: each program is started behind a door. */
export class Cell {
  private constructor(
    readonly sandbox: Sandbox,
    private readonly broker: HttpBroker,
    private readonly spec: CellSpec,
    private readonly inForce: { door: Door },
  ) {}

  static async open(spec: CellSpec): Promise<Cell> {
    const { host, door, installs, parts, secrets } = spec;
    const commands = new Map(parts.flatMap((part) => Object.entries(part.commands ?? {})));
    const inForce = { door };
    const commandListener = commandDoor(commands);
    const onConnection = (socket: Socket): void =>
      inForce.door === door ? commandListener.onConnection(socket) : void socket.destroy();
    const broker = new HttpBroker({
      door,
      doorInForce: () => inForce.door,
      authority: host.authority,
      dialer: host.dialer,
      recordRedactor: host.vault.redactor,
      redactorFor: (origin) => host.vault.redactor.of(spec.owners, origin),
      secretValue: (name) => host.credentials.value(secrets.get(name) ?? { id: name }),
      holdsSecret: [...secrets.values()].some(({ expose }) => expose),
      services: new Map(parts.flatMap((part) => Object.entries(part.services ?? {}))),
      downloads: parts.find((part) => part.downloads)?.downloads,
      model: spec.model && { ...spec.model, stop: (error) => spec.stop(error) },
    });
    const links = [
      ...Object.entries(installs.links),
      ...[...commands.keys()].map((name) => [name, WARDEN] as const),
    ];
    const mounts = [...installs.mounts, ...parts.flatMap((part) => part.mounts ?? [])];
    const sandbox = await Sandbox.start(host.launcher, {
      mounts: door.dryRun ? mounts.map(withoutShareWrites) : mounts,
      files: { ...clientFiles(host.authority.certificate), ...merged(parts.map((part) => part.files)) },
      links: Object.fromEntries(links.map(([name, target]) => [`${LINKED_BIN}/${name}`, target])),
      doors: [...broker.listeners(), ...(commands.size > 0 ? [{ ...commandListener, onConnection }] : [])],
      limits: spec.limits,
      anyProgram: allowsAnyProgram(door.policy),
      observer: parts.find((part) => part.observer)?.observer,
      signal: spec.signal,
    });
    return new Cell(sandbox, broker, spec, inForce);
  }

  /** Starts a program, with the environment that every program here needs under its own. */
  run(door: Door, step: CellStep): Step {
    const { binFolders } = this.spec;
    this.inForce.door = door;
    return this.sandbox.run({
      ...step,
      env: {
        ...BASE_ENV,
        ...CLIENT_ENV,
        PATH: [LINKED_BIN, ...binFolders, ...DISTINCT_PATH].join(":"),
        ...step.env,
      },
      folder: step.folder ?? WORKSPACE,
      onExec: async (call) => {
        const verdict = await door.authorize({ kind: "exec", ...call });
        return verdict.kind === "refuse" ? verdict.reason : undefined;
      },
      onRace: () => {
        const reason =
          "A program or its arguments changed after they were allowed. It was killed before its first instruction.";
        void door.turnAway("a program that changed as it started", "exec_changed", reason);
      },
    });
  }

  async close(): Promise<void> {
    await this.sandbox.close();
    await this.broker.close();
  }
}

export function merged<T>(records: readonly (Record<string, T> | undefined)[]): Record<string, T> {
  return Object.fromEntries(records.flatMap((record) => Object.entries(record ?? {})));
}
