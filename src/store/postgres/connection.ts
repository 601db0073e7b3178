import { Socket } from "node:net";
import pg from "pg";
import { BulkheadError, codeOf, messageOf } from "../../lib/errors.ts";
import type { Result, SqlValue } from "../db.ts";
import { decodeValue, encodeValue } from "./values.ts";
import { SCHEMA } from "./names.ts";
import { describeServer, type Server } from "./url.ts";

const CONNECT_MS = 5000;
const STATEMENT_MS = 15_000;
/** A server that is silent for this long past its own limit is taken to be out of reach. */
const ANSWER_MS = STATEMENT_MS + 3000;
/** How long a host that has gone quiet can keep the others from writing. */
export const STALL_MS = 5000;
const LOCK_MS = 2000;

const SESSION = `
SET search_path = ${SCHEMA};
SET standard_conforming_strings = on;
SET jit = off;
-- A plan that was made while a table was small must not scan it once it has grown.
SET enable_seqscan = off;
SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';`;

const TIME_LIMITS = `
SET statement_timeout = ${STATEMENT_MS};
SET lock_timeout = ${LOCK_MS};
SET idle_in_transaction_session_timeout = ${STALL_MS};`;

const { INT8, NUMERIC, TEXT } = pg.types.builtins;
const TYPES = new pg.TypeOverrides();
TYPES.setTypeParser(INT8, Number);
TYPES.setTypeParser(NUMERIC, Number);
TYPES.setTypeParser(TEXT, decodeValue);

const ADVICE: [code: RegExp, fix: string][] = [
  [/^28/, "Check the user, the password and sslmode in its URL, and the server's pg_hba.conf."],
  [
    /^08P01/,
    "Behind a pooler, check the user, the password and the database's name in the pooler's settings.",
  ],
  [/^(42P05|26000)/, "A pooler in front of it must be in session mode."],
  [/^3D/, "Create it, or correct its name in the URL."],
  [/^42501/, "Make the URL's user the owner of the database."],
  [/^53/, "Check the server's free space, memory and max_connections."],
  [/^54/, "A name is too long for its indexes. Shorten the trigger's, or its `conversation`."],
  [/^55P03/, "Another session keeps its lock: see pg_stat_activity."],
  [/CERT|SIGNATURE|ISSUER/, "Use the name in its certificate, and give its authority with sslrootcert=FILE."],
  [/support SSL/, "Turn on TLS there, or on a network that you trust add sslmode=disable to the URL."],
];

export function explainFailure(server: Server, error: unknown): BulkheadError {
  if (error instanceof BulkheadError) return error;
  const cause = messageOf(error) || codeOf(error);
  const fix = ADVICE.find(([code]) => code.test(codeOf(error) ?? messageOf(error)))?.[1];
  return new BulkheadError(
    "store_unavailable",
    `${describeServer(server)} cannot be used: ${cause}. ${fix ?? "Check that it runs, and can be reached from here."}`,
  );
}

/** Every key is given, so that no PG* variable or ~/.pgpass can change where or how it connects. */
function clientSettings({ tls, password, ...server }: Server): pg.ClientConfig {
  return {
    ...server,
    password: () => password,
    ssl: tls ? { ...tls, host: server.host, rejectUnauthorized: true } : false,
    connectionTimeoutMillis: CONNECT_MS,
    keepAlive: true,
    keepAliveInitialDelayMillis: 10_000,
  };
}

export class Connection {
  readonly #socket = new Socket();
  readonly #client: pg.Client;
  readonly #statements = new Map<string, { name: string; text: string }>();

  private constructor(
    server: Server,
    private readonly isTimed: boolean,
  ) {
    this.#client = new pg.Client({ ...clientSettings(server), types: TYPES, stream: () => this.#socket });
    // No setting stops the driver from sending PGOPTIONS but other `options`, which a pooler refuses.
    const startup = { user: server.user, database: server.database, application_name: "bulkhead" };
    Object.assign(this.#client, { getStartupConf: () => startup });
    // The next statement reports it.
    this.#client.on("error", () => undefined);
  }

  /** Without `isTimed`, a statement or a lock may take as long as it needs. */
  static async open(server: Server, { isTimed = true } = {}): Promise<Connection> {
    const connection = new Connection(server, isTimed);
    try {
      await connection.#client.connect();
      await connection.script(SESSION + (isTimed ? TIME_LIMITS : ""));
      return connection;
    } catch (error) {
      connection.destroy();
      throw error;
    }
  }

  /** Several statements in one round trip. Resolves to the rows of the last that gave any. */
  async script<Row>(sql: string): Promise<Row[]> {
    const results = [await this.#answer(this.#client.query(sql))].flat();
    return (results.findLast(({ rows }) => rows.length > 0)?.rows ?? []) as Row[];
  }

  async all<Row>(sql: string, ...values: SqlValue[]): Promise<Row[]> {
    return (await this.query(sql, values)).rows as Row[];
  }

  async listen(channel: string, listener: (payload?: string) => void): Promise<void> {
    this.#client.on("notification", ({ payload }) => listener(payload));
    await this.script(`LISTEN ${channel}`);
  }

  async close(): Promise<void> {
    await this.#answer(this.#client.end());
  }

  /** The server undoes whatever was not committed. */
  destroy(): void {
    this.#socket.destroy();
  }

  async query(sql: string, values: readonly SqlValue[]): Promise<Result> {
    const statement = this.#statements.get(sql) ?? {
      name: `s${this.#statements.size}`,
      text: sql,
    };
    this.#statements.set(sql, statement);
    const result = await this.#answer(this.#client.query({ ...statement, values: values.map(encodeValue) }));
    return { rows: result.rows, changes: result.rowCount ?? 0 };
  }

  #answer<T>(asked: Promise<T>): Promise<T> {
    if (!this.isTimed) return asked;
    const timer = setTimeout(() => this.#socket.destroy(new Error("it does not answer")), ANSWER_MS);
    return asked.finally(() => clearTimeout(timer));
  }
}
