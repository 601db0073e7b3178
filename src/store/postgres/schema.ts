import { NOT_PAUSED, pauseHolds } from "../../engine/queue/pauses-sql.ts";
import { BulkheadError } from "../../lib/errors.ts";
import { FORMAT_VERSION, MIGRATIONS } from "../migrations.ts";
import { Connection, SCHEMA } from "./connection.ts";
import { translateTables } from "./dialect.ts";
import { JOB_SCHEMAS, SETUP_LOCK, TURN_TASK, WAKE_CHANNEL, WRITE_LOCK } from "./names.ts";
import { describeServer, type Server } from "./url.ts";

const OWN_TABLES = `
CREATE SCHEMA IF NOT EXISTS ${SCHEMA};
CREATE TABLE format (version INTEGER NOT NULL);
INSERT INTO format VALUES (0);
CREATE TABLE receipts (writer TEXT PRIMARY KEY, batch BIGINT NOT NULL, at TIMESTAMPTZ NOT NULL);`;

/** As many as graphile-worker can count. */
const ATTEMPTS = 32_767;

/** No job has a key: a stale one claims nothing, and a writer never waits for a job's row. */
function addJobs(schema: string, task: string, payload: string, at: string, flag: string, from = ""): string {
  const spec = `(${task}, ${payload}, NULL, to_timestamp(${at} / 1000.0), ${ATTEMPTS}, NULL, NULL, ARRAY[${flag}])`;
  return `specs := ARRAY(SELECT ${spec}::${schema}.job_spec ${from});
          IF cardinality(specs) > 0 THEN PERFORM ${schema}.add_jobs(specs); END IF;`;
}

const addTurnJobs = (which: string): string =>
  addJobs(
    ...[
      JOB_SCHEMAS.turns,
      `'${TURN_TASK}'`,
      "json_build_object('id', id, 'at', ready_at)",
      "ready_at",
      "trigger",
    ],
    `FROM turns WHERE ${which} AND ready_at IS NOT NULL AND ${NOT_PAUSED}`,
  );

function trigger(name: string, event: string, condition: string, body: string, schema?: string): string {
  return `
CREATE OR REPLACE FUNCTION ${name}() RETURNS trigger LANGUAGE plpgsql SET search_path = ${SCHEMA} AS $$
${schema ? `DECLARE specs ${schema}.job_spec[];` : ""} BEGIN ${body} RETURN NULL; END $$;
CREATE OR REPLACE TRIGGER ${name} AFTER ${event} FOR EACH ROW WHEN (${condition}) EXECUTE FUNCTION ${name}();`;
}

/** Whichever operation makes a row due adds its job, in the same transaction and with no further round trip. */
const TRIGGERS = [
  trigger(
    "turn_ready",
    "INSERT OR UPDATE OF ready_at ON turns",
    "NEW.ready_at IS NOT NULL",
    addTurnJobs("seq = NEW.seq"),
    JOB_SCHEMAS.turns,
  ),
  trigger(
    "party_resumed",
    "DELETE ON pauses",
    "true",
    addTurnJobs(pauseHolds("OLD.party")),
    JOB_SCHEMAS.turns,
  ),
  trigger(
    "letter_due",
    "INSERT OR UPDATE OF next_at ON outbox",
    "NEW.next_at IS NOT NULL",
    addJobs(
      JOB_SCHEMAS.letters,
      "NEW.kind",
      "json_build_object('id', NEW.id, 'at', NEW.next_at)",
      "NEW.next_at",
      "NEW.kind",
    ),
    JOB_SCHEMAS.letters,
  ),
  trigger(
    "turn_cancelled",
    "UPDATE OF cancelled_by ON turns",
    "NEW.cancelled_by IS NOT NULL",
    `NOTIFY ${WAKE_CHANNEL};`,
  ),
].join("\n");

export function requireKnownFormat(server: Server, format: number): void {
  if (format <= FORMAT_VERSION) return;
  const cause = `${describeServer(server)} has format ${format}, and this version of Bulkhead reads up to ${FORMAT_VERSION}`;
  throw new BulkheadError("data_too_new", `${cause}. Upgrade Bulkhead. The database was not changed.`);
}

/** It writes nothing, so a database that is refused stays untouched. */
async function formatOf(server: Server, connection: Connection): Promise<number> {
  const refuse = (code: string, problem: string): never => {
    throw new BulkheadError(code, `${describeServer(server)} ${problem}`);
  };
  const [found] = await connection.script<{ version: number; encoding: string; tables: string[] }>(
    `SELECT current_setting('server_version_num')::int AS version, current_setting('server_encoding') AS encoding,
            ARRAY(SELECT tablename::text FROM pg_tables WHERE schemaname = '${SCHEMA}') AS tables`,
  );
  if (!found || found.version < 140_000) return refuse("data_unusable", "needs PostgreSQL 14 or later.");
  if (found.encoding !== "UTF8")
    return refuse("data_unusable", `has the encoding ${found.encoding}. Create one with ENCODING 'UTF8'.`);
  if (found.tables.length === 0) return 0;
  if (!found.tables.includes("format") || !found.tables.includes("receipts"))
    return refuse("data_foreign", `has a schema "${SCHEMA}" that is not Bulkhead's. Use another database.`);
  const format = (await connection.get<{ version: number }>("SELECT version FROM format"))?.version ?? 0;
  requireKnownFormat(server, format);
  return format;
}

/** Creates and migrates the tables as needed. Several hosts may do so at once. */
export async function prepareDatabase(server: Server): Promise<void> {
  const connection = await Connection.open(server, { isTimed: false });
  try {
    if ((await formatOf(server, connection)) === FORMAT_VERSION) return;
    await connection.script(`SELECT pg_advisory_lock(${SETUP_LOCK})`);
    const format = await formatOf(server, connection);
    if (format === FORMAT_VERSION) return;
    await (await import("./graphile.ts")).createJobTables(server);
    await connection.script(
      `BEGIN; SELECT pg_advisory_xact_lock(${WRITE_LOCK});
       ${format === 0 ? OWN_TABLES : ""}
       ${translateTables(MIGRATIONS.slice(format).join("\n"))}
       ${TRIGGERS}
       UPDATE format SET version = ${FORMAT_VERSION}; COMMIT`,
    );
  } finally {
    await connection.close();
  }
}
