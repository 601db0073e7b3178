// The operations assume that writes are serial. Here one advisory lock makes them so across all hosts,
// and calls that arrive together share its one transaction.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { BulkheadError, codeOf } from "../../lib/errors.ts";
import type { Operation } from "../db.ts";
import { Session } from "../kysely.ts";
import { Connection, explainFailure, STALL_MS } from "./connection.ts";
import { WAKE_CHANNEL, WRITE_LOCK } from "./names.ts";
import { requireKnownFormat } from "./schema.ts";
import { describeServer, type Server } from "./url.ts";

/** PostgreSQL slows down past 64 savepoints in a transaction. */
const MAX_BATCH = 60;
/** After this long, a host takes no further call into its batch, so that the others get their turn. */
const HOLD_MS = 50;
/** Calls wait this long for a database that is away. After that they fail at once, until it is back. */
const PATIENCE_MS = 8000;
const IN_DOUBT_MS = 30_000;
const RETRY_MS = 200;
const LOCK_TIMED_OUT = "55P03";

/** Each statement after the lock sees all that earlier holders committed. */
const BEGIN_WRITE = `BEGIN ISOLATION LEVEL READ COMMITTED READ WRITE; SELECT pg_advisory_xact_lock(${WRITE_LOCK})`;
const BEGIN_READ = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY";
const FORMAT_AND_TIME =
  "SELECT version, floor(extract(epoch FROM clock_timestamp()) * 1000) AS now FROM format";

/** The server's own limits miss a host that stops in the middle of a message. */
const END_STALLED_HOLDER = `
SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)
WHERE locktype = 'advisory' AND granted AND classid = 0 AND objid = ${WRITE_LOCK}
  AND datname = current_database() AND application_name = 'bulkhead' AND wait_event_type = 'Client'
  AND state_change < clock_timestamp() - interval '${STALL_MS} ms'`;

export interface Manner {
  /** How long it waits for a database that is away. */
  patienceMs?: number;
  /** Later calls may pass it. */
  yields?: boolean;
}

interface Call extends Manner {
  operation: Operation<unknown, unknown>;
  args: unknown;
  resolve(value: unknown): void;
  reject(error: BulkheadError): void;
}

/** The oldest goes first in any case, so one that yields is never put off for good. */
function nextWrites(waiting: readonly Call[]): Call[] {
  const writes = waiting.filter(({ operation }) => operation.writes);
  const rest = writes.splice(1);
  return [...writes, ...rest.filter(({ yields }) => !yields), ...rest.filter(({ yields }) => yields)];
}

/** A read passes no earlier write, unless that yields. */
function nextReads(waiting: readonly Call[]): Call[] {
  const end = waiting.findIndex(({ operation, yields }) => operation.writes && !yields);
  return waiting.slice(0, end < 0 ? undefined : end).filter(({ operation }) => !operation.writes);
}

export class PostgresEngine {
  readonly #writer = randomUUID();
  /** What operations are given. They run only between `#begin` and the commit. */
  readonly #db = new Session("postgres", (sql, values) =>
    this.#connection
      ? this.#connection.query(sql, values)
      : Promise.reject(new Error("the connection was lost")),
  );
  #batches = 0;
  #wroteLast = false;
  #connection: Connection | undefined;
  #waiting: Call[] = [];
  #draining: Promise<void> | undefined;
  #failingSince: number | undefined;

  constructor(
    private readonly server: Server,
    private readonly onWake: () => void,
  ) {}

  /** A call happens at most once, however often its transaction is tried. */
  call(operation: Call["operation"], args: unknown, manner: Manner = {}): Promise<unknown> {
    return new Promise((resolve, reject) => {
      this.#waiting.push({ operation, args, ...manner, resolve, reject });
      this.#draining ??= this.#drain();
    });
  }

  async close(): Promise<void> {
    await this.#draining;
    await this.#connection?.close();
  }

  async #drain(): Promise<void> {
    while (this.#waiting.length > 0) {
      const startedAt = performance.now();
      try {
        await this.#runBatch();
        this.#failingSince = undefined;
      } catch (error) {
        await this.#recover(error, startedAt);
      }
    }
    this.#draining = undefined;
  }

  async #runBatch(): Promise<void> {
    // Writes and reads take turns, so that neither starves.
    const writes = this.#wroteLast
      ? nextReads(this.#waiting).length === 0
      : nextWrites(this.#waiting).length > 0;
    this.#wroteLast = writes;
    const connection = await this.#begin(writes);
    const until = performance.now() + HOLD_MS;
    const answers = new Map<Call, () => void>();
    for (const call of (writes ? nextWrites : nextReads)(this.#waiting).slice(0, MAX_BATCH)) {
      if (answers.size > 0) await connection.script("RELEASE call; SAVEPOINT call");
      try {
        const value = await call.operation.run(this.#db, call.args);
        answers.set(call, () => call.resolve(value));
      } catch (error) {
        await connection.script("ROLLBACK TO call").catch(() => {
          throw error instanceof BulkheadError ? new Error("the connection was lost") : error;
        });
        answers.set(call, () => call.reject(explainFailure(this.server, error)));
      }
      if (performance.now() > until) break;
    }

    this.#waiting = this.#waiting.filter((call) => !answers.has(call));
    try {
      await (writes ? this.#commit(connection) : connection.script("COMMIT"));
    } catch (error) {
      if (error instanceof BulkheadError) for (const call of answers.keys()) call.reject(error);
      else this.#waiting.unshift(...answers.keys());
      throw error;
    }
    for (const answer of answers.values()) answer();
  }

  async #begin(writes: boolean): Promise<Connection> {
    if (!this.#connection) {
      this.#connection = await Connection.open(this.server);
      await this.#connection.listen(WAKE_CHANNEL, this.onWake);
    }
    const connection = this.#connection;
    const [row] = await connection.script<{ version: number; now: number }>(
      `${writes ? BEGIN_WRITE : BEGIN_READ}; ${FORMAT_AND_TIME}; SAVEPOINT call`,
    );
    if (!row?.now) throw new Error("its table `format` is empty");
    // A newer Bulkhead may have migrated it since this one started.
    requireKnownFormat(this.server, row.version);
    this.#db.now = row.now;
    return connection;
  }

  /** Each commit leaves a receipt, which says whether it happened if its answer is lost. */
  async #commit(connection: Connection): Promise<void> {
    const batch = ++this.#batches;
    try {
      await connection.script(
        `${batch === 1 ? "DELETE FROM receipts WHERE at < now() - interval '1 day';" : ""}
         INSERT INTO receipts VALUES ('${this.#writer}', ${batch}, now())
         ON CONFLICT (writer) DO UPDATE SET batch = excluded.batch, at = excluded.at; COMMIT`,
      );
    } catch (error) {
      this.#disconnect();
      if ((await this.#lastReceipt()) !== batch) throw error;
    }
  }

  async #lastReceipt(): Promise<number | undefined> {
    for (const deadline = performance.now() + IN_DOUBT_MS; performance.now() < deadline;) {
      const startedAt = performance.now();
      try {
        // Once this has the lock, the transaction in doubt has ended one way or the other.
        const connection = await this.#begin(true);
        const [row] = await connection.all<{ batch: number }>(
          "SELECT batch FROM receipts WHERE writer = $1",
          this.#writer,
        );
        await connection.script("COMMIT");
        return row?.batch;
      } catch (error) {
        await this.#recover(error, startedAt);
      }
    }
    throw new BulkheadError(
      "store_unavailable",
      `${describeServer(this.server)} went away during a commit, so the change may or may not be stored. Check that it runs, and can be reached from here.`,
    );
  }

  async #recover(error: unknown, startedAt: number): Promise<void> {
    if (codeOf(error) === LOCK_TIMED_OUT)
      await this.#connection?.script(`ROLLBACK; ${END_STALLED_HOLDER}`).catch(() => this.#disconnect());
    else this.#disconnect();
    this.#failingSince ??= startedAt;
    const failingFor = error instanceof BulkheadError ? Infinity : performance.now() - this.#failingSince;
    for (const call of this.#waiting.splice(0)) {
      if (failingFor > (call.patienceMs ?? PATIENCE_MS)) call.reject(explainFailure(this.server, error));
      else this.#waiting.push(call);
    }
    await sleep(RETRY_MS);
  }

  #disconnect(): void {
    this.#connection?.destroy();
    this.#connection = undefined;
  }
}
