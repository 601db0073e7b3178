import { randomUUID } from "node:crypto";
import { join } from "node:path";
import Database from "better-sqlite3";
import { THE_AGENT } from "../src/core/audience/audience.ts";
import { deliveryOps } from "../src/engine/admission/sql.ts";
import { turnOps } from "../src/engine/turns/sql.ts";
import { sha256 } from "../src/lib/ids.ts";
import { DATABASE_FILE, openStore } from "../src/store/store.ts";

const SAMPLE = 2500;
const copyOf = (id: string): string => `printf('t_0%04d', copy) || substr(${id}, 3)`;
const SEQ = `seq + copy * ${SAMPLE}`;

/** By table, the columns in which a copy differs from its row. */
const COPIES: Record<string, Record<string, string>> = {
  turns: { seq: SEQ, id: copyOf("id") },
  turn_inputs: { turn: copyOf("turn") },
  turn_scopes: { seq: SEQ },
  deliveries: { seq: SEQ, turn: copyOf("turn") },
  key_digests: { digest: "randomblob(16)", turn: `turn + copy * ${SAMPLE}` },
  entries: {
    id: "NULL",
    chain: `CASE chain WHEN 'host' THEN chain ELSE ${copyOf("chain")} END`,
    seq: `CASE chain WHEN 'host' THEN ${SEQ} ELSE seq END`,
  },
};

/** Deliveries and their ended turns, through the store's own operations. Only the payloads are small. */
async function addSample(data: string): Promise<void> {
  let count = SAMPLE;
  const store = await openStore(data);
  const addSome = async (): Promise<void> => {
    while (count-- > 0) {
      const id = randomUUID();
      const admitted = await store.run(deliveryOps.admit, {
        turn: {
          trigger: "intake",
          agent: "paused",
          conversation: null,
          scope: { pr: count % 1000 },
          ...{
            audience: THE_AGENT,
            origin: { source: "webhook", delivery_id: id },
            payload: JSON.stringify({ id }),
            prompt: null,
          },
        },
        deliveryId: id,
        keys: [`id:${id}`, `sha256:${sha256(id)}`],
        maxOpen: 1e9,
      });
      if (admitted.status !== "accepted") throw new Error(`A delivery was ${admitted.status}.`);
      await store.run(turnOps.cancel, { id: admitted.turn, by: "the bench" });
    }
  };
  await Promise.all(Array.from({ length: 512 }, addSome));
  await store.close();
}

/** Fills a data folder: a real sample, and copies of its rows under new ids. Their chains do not verify. */
export async function seedHistory(data: string, deliveries: number): Promise<void> {
  await addSample(data);
  const database = new Database(join(data, DATABASE_FILE));
  database.exec("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -500000");
  for (const [table, changed] of Object.entries(COPIES)) {
    const names = (database.pragma(`table_info(${table})`) as { name: string }[]).map(({ name }) => name);
    database.exec(`CREATE TEMP TABLE sample_${table} AS SELECT * FROM ${table}`);
    const columns = names.map((name) => changed[name] ?? name).join(", ");
    const insert = database.prepare(
      `INSERT INTO ${table} SELECT ${columns} FROM sample_${table}, (SELECT CAST(? AS INTEGER) AS copy)`,
    );
    database.transaction(() => {
      for (let copy = 1; copy < deliveries / SAMPLE; copy++) insert.run(copy);
    })();
  }
  const stored = database.prepare("SELECT COUNT(*) FROM deliveries").pluck().get();
  database.close();
  if (stored !== deliveries) throw new Error(`${String(stored)} deliveries were stored, not ${deliveries}.`);
}
