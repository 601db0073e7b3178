import { EventEmitter } from "node:events";
import { UsageError } from "../../lib/errors.ts";
import { JobQueue } from "./jobs.ts";
import { JOB_SCHEMAS } from "./names.ts";
import { parseDatabaseUrl, type Server } from "./url.ts";

export function serverAt(url: string): Server {
  const parsed = parseDatabaseUrl(url);
  if (parsed.ok) return parsed.value;
  throw new UsageError(parsed.reason);
}

/** What a store on PostgreSQL offers beside its operations. */
export class Cluster extends EventEmitter<{ wake: []; problem: [error: unknown] }> {
  readonly turns: JobQueue;
  readonly outbox: JobQueue;

  constructor(server: Server) {
    super();
    const report = (error: unknown): void => void this.emit("problem", error);
    this.turns = new JobQueue(server, JOB_SCHEMAS.turns, report);
    this.outbox = new JobQueue(server, JOB_SCHEMAS.outbox, report);
  }

  async close(): Promise<void> {
    await Promise.all([this.turns.close(), this.outbox.close()]);
  }
}
