import { expect, test } from "vitest";
import { parseDatabaseUrl } from "../../src/store/postgres/url.ts";
import { project } from "../support/project.ts";

const server = { host: "db.example", port: 5432, database: "app", user: "ada", password: "p@ss/" };

test.each([
  ["postgres://ada:p%40ss%2F@db.example/app", { ...server, tls: {} }],
  ["postgresql://ada:p%40ss%2F@db.example:6000/app?sslmode=require", { ...server, port: 6000, tls: {} }],
  ["postgres://ada:p%40ss%2F@db.example/app?sslmode=disable", server],
  ["postgres://ada:p%40ss%2F@[::1]/app", { ...server, host: "::1" }],
  ["postgres://ada@localhost/app?host=/run/postgresql", { ...server, host: "/run/postgresql", password: "" }],
  ["postgres://ada:p%40ss%2F@localhost/app?host=db.example", { ...server, tls: {} }],
  ["postgres://ada:p%40ss%2F@127.0.0.1.example/app", { ...server, host: "127.0.0.1.example", tls: {} }],
])("%s is read", (url, value) => {
  expect(parseDatabaseUrl(url)).toEqual({ ok: true, value });
});

test.each([
  ["mysql://ada:hunter2@db.example/app", "Write the database's URL like"],
  ["postgres://ada:hunter2@db.example", "Write the database's URL like"],
  ["postgres://ada:hunter2#@db.example/app", "percent-encoded"],
  ["postgres://ada:hunter2%@db.example/app", "percent-encoded"],
  ["postgres://ada:x@1/hunter2@db.example/app", "percent-encoded"],
  ["postgres://ada@db.example/app?password=hunter2", "a parameter other than"],
  ["postgres://ada:hunter2@db.example/app?sslmode=prefer", "verify-full or disable"],
  ["postgres://ada:hunter2@db.example/app?sslrootcert=/absent", "sslrootcert names cannot be read"],
])("%s is refused without being quoted", (url, advice) => {
  const parsed = parseDatabaseUrl(url);
  expect(parsed).toEqual({ ok: false, reason: expect.stringContaining(advice) });
  expect(JSON.stringify(parsed)).not.toContain("hunter2");
});

test("a command whose URL is missing does not fall back on SQLite", async () => {
  const made = project({ database: { env: "ABSENT" } }, { database: null });
  expect(await made.cli(["turns"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("ABSENT is not set"),
  });
});

test("checkpoints from several hosts need one key", async () => {
  const made = project(
    { database: { env: "URL" }, audit: { checkpoints: { file: "kept" } } },
    { database: null, env: { URL: "postgres://ada@localhost/app" } },
  );
  await expect(made.load()).rejects.toThrow("Give them all one, in `audit.key`");
});
