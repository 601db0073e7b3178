import type { Compilable, Expression } from "kysely";
import type { Db, SqlValue } from "./db.ts";

/** Stand in a query for the values that each run gives. */
export type Slots<Values> = { readonly [Name in keyof Values]: Expression<Values[Name]> };

export interface Prepared<Values, Row> {
  all(db: Db, values: Values): Promise<Row[]>;
  get(db: Db, values: Values): Promise<Row | undefined>;
  /** Resolves to the number of rows changed. */
  run(db: Db, values: Values): Promise<number>;
}

class Slot {
  constructor(readonly name: string) {}
}

/**
 * A query that is built once, since building costs more than SQLite takes to run it.
 * The first run's keys become the slots, so every run must give the same ones.
 *
 *     const status = prepared((db, { id }: Slots<{ id: string }>) =>
 *       db.selectFrom("turns").select("status").where("id", "=", id));
 *     await status.get(db, { id });
 */
export function prepared<Values extends Record<keyof Values, SqlValue>, Row>(
  build: (db: Db, slots: Slots<Values>) => Compilable<Row>,
): Prepared<Values, Row> {
  const compiled = new WeakMap<Db, { sql: string; parameters: readonly unknown[] }>();

  const compile = (db: Db, values: Values) => {
    const slots = Object.keys(values).map((name) => [name, db.sql.val(new Slot(name))]);
    const { sql, parameters } = build(db, Object.fromEntries(slots) as Slots<Values>).compile();
    // Kysely's array is frozen, which makes it slow to map.
    const query = { sql, parameters: [...parameters] };
    compiled.set(db, query);
    return query;
  };

  const query = (db: Db, values: Values) => {
    const { sql, parameters } = compiled.get(db) ?? compile(db, values);
    return db.query(
      sql,
      parameters.map((one) => (one instanceof Slot ? values[one.name as keyof Values] : (one as SqlValue))),
    );
  };

  return {
    all: async (db, values) => (await query(db, values)).rows as Row[],
    get: async (db, values) => (await query(db, values)).rows[0] as Row | undefined,
    run: async (db, values) => (await query(db, values)).changes,
  };
}
