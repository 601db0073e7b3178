// PostgreSQL only. Every migration makes these anew.
import { JOB_SCHEMAS, SCHEMA, TURN_TASK, WAKE_CHANNEL } from "../postgres/names.ts";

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
    JOB_SCHEMAS.turns,
    `'${TURN_TASK}'`,
    "json_build_object('id', id, 'at', ready_at)",
    "ready_at",
    "trigger",
    `FROM turns WHERE ${which} AND ready_at IS NOT NULL AND paused = 0`,
  );

function trigger(name: string, event: string, condition: string, body: string, schema?: string): string {
  return `
CREATE OR REPLACE FUNCTION ${name}() RETURNS trigger LANGUAGE plpgsql SET search_path = ${SCHEMA} AS $$
${schema ? `DECLARE specs ${schema}.job_spec[];` : ""} BEGIN ${body} RETURN NULL; END $$;
CREATE OR REPLACE TRIGGER ${name} AFTER ${event} FOR EACH ROW WHEN (${condition}) EXECUTE FUNCTION ${name}();`;
}

/** Whichever operation makes a row due adds its job, in the same transaction and with no further round trip. */
export const JOB_TRIGGERS = [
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
    addTurnJobs("(OLD.party = agent OR starts_with(party || ',', OLD.party || ','))"),
    JOB_SCHEMAS.turns,
  ),
  trigger(
    "letter_due",
    "INSERT OR UPDATE OF next_at ON outbox",
    "NEW.next_at IS NOT NULL",
    addJobs(
      JOB_SCHEMAS.outbox,
      "NEW.kind",
      "json_build_object('id', NEW.id, 'at', NEW.next_at)",
      "NEW.next_at",
      "NEW.kind",
    ),
    JOB_SCHEMAS.outbox,
  ),
  trigger(
    "turn_cancelled",
    "UPDATE OF cancelled_by ON turns",
    "NEW.cancelled_by IS NOT NULL",
    `NOTIFY ${WAKE_CHANNEL};`,
  ),
].join("\n");
