// A released format never changes: its migration must make what the release made.
import { readFileSync } from "node:fs";
import Database from "better-sqlite3";
import { expect, test } from "vitest";
import { installPath } from "../../src/lib/install.ts";
import { migrationSql } from "../../src/store/migrations.ts";
import { postgres } from "../support/project.ts";

const released = (name: string) => readFileSync(installPath("test/fixtures/format-1", name), "utf8");

test("format 1 makes the released tables on SQLite", () => {
  const schemaOf = (script: string) =>
    new Database(":memory:")
      .exec(script)
      .prepare<[], string>("SELECT sql FROM sqlite_schema WHERE sql IS NOT NULL ORDER BY name")
      .pluck()
      .all()
      .map((sql) => sql.replace(/--.*/g, "").replace(/\s+/g, " "));
  const schema = schemaOf(released("bulkhead.sql"));
  expect(schemaOf(migrationSql("sqlite", 0, 1))).toEqual(schema);
  expect(schema.length).toBeGreaterThan(60);
});

test("format 1 makes the released tables on PostgreSQL", () => {
  const schemaOf = (script: string) => {
    const database = postgres().createEmpty();
    postgres().sql(database, script);
    return postgres()
      .sql(
        database,
        `DROP TABLE IF EXISTS format, receipts;
         SELECT table_name, column_name, data_type, collation_name, is_nullable, column_default, identity_generation
         FROM information_schema.columns WHERE table_schema = 'bulkhead' ORDER BY table_name, ordinal_position;
         SELECT indexdef FROM pg_indexes WHERE schemaname = 'bulkhead' ORDER BY indexname;`,
      )
      .split("\n");
  };
  const schema = schemaOf(released("postgres-tables.sql"));
  expect(schemaOf(`CREATE SCHEMA bulkhead; ${migrationSql("postgres", 0, 1)}`)).toEqual(schema);
  expect(schema.length).toBeGreaterThan(200);
});
