import {
  copyFileSync,
  existsSync,
  mkdirSync,
  readFileSync,
  renameSync,
  rmSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { expect, onTestFinished, test } from "vitest";
import { backUp } from "../../src/app/backup.ts";
import { pauseOps } from "../../src/engine/queue/pauses-sql.ts";
import { turnOps } from "../../src/engine/turns/sql.ts";
import { verifyRecord } from "../../src/oversight/audit/verify.ts";
import { dropOps } from "../../src/oversight/findings/drops-sql.ts";
import { openStore } from "../../src/store/store.ts";
import { project, until } from "../support/project.ts";
import { serve } from "./host.ts";
import { rig } from "./rig.ts";

const UNAVAILABLE = { status: 503, body: { error: { code: "store_unavailable" } } };

/** A turn that waits at a gate while the store is broken, tries a write and then a read, and tries both again later. */
async function throughFault(made: Awaited<ReturnType<typeof rig>>, host: Awaited<ReturnType<typeof serve>>) {
  const { site, send, wait, reached } = made;
  // Bash alone speaks HTTP here, since no program may start while the record fails.
  const ask = (request: string) =>
    `exec 3<>/dev/tcp/127.0.0.1/${site.port}; printf '${request} HTTP/1.1\\r\\nHost: 127.0.0.1:${site.port}\\r\\n\\r\\n' >&3; read -r _ status _ <&3; echo $status`;
  const script = [
    wait("broken"),
    ask("POST /write-1"),
    "/bin/true 2>&1",
    `until status=$(${ask("GET /read")}); [ $status = 200 ]; do read -t 0.2 <> <(:); done`,
    ask("POST /write-2"),
  ];
  const { turn } = (await send(host, script.join("\n"))).body;
  const go = await reached("broken");
  return {
    async tryActions() {
      go();
      await until(() => host.all("refusal").length >= 2, "two refusals");
      expect(made.paths()).toEqual([]);
    },
    async expectRecovery() {
      expect(await host.ended(turn)).toMatchObject({ status: "succeeded" });
      expect(made.paths()).toEqual(["/read", "/write-2"]);
      expect(host.all("refusal").slice(0, 2)).toMatchObject([
        { code: "record_unavailable", summary: expect.stringContaining("/write-1") },
        { code: "record_unavailable", summary: expect.stringContaining("true") },
      ]);
      expect(await made.outcome(host)).toBe("succeeded");
    },
  };
}

test("a checkpoint that a full disk cuts short is taken back, so the file still verifies", async () => {
  const { bulkhead, send } = await rig({
    config: { audit: { checkpoints: { every: "1s", file: "small/kept" } } },
  });
  const small = join(bulkhead.dir, "small");
  mkdirSync(small);
  const under = ["bwrap", "--dev-bind", "/", "/", "--size", "65536", "--tmpfs", small, "--"];
  const host = await serve(bulkhead, { under });
  const kept = `/proc/${host.pid()}/root${small}/kept`;
  const almostFull = "\n".repeat(65536 - 50);
  writeFileSync(kept, almostFull);
  await host.ended((await send(host)).body.turn);
  await host.problem(/^A checkpoint could not be kept: ENOSPC/);
  await until(() => readFileSync(kept, "utf8") === almostFull, "the file to be as it was", 5000);

  writeFileSync(kept, "");
  await until(() => readFileSync(kept, "utf8").endsWith("}\n"), "a checkpoint");
  expect(await bulkhead.json("audit", "verify", "--checkpoint", kept)).toMatchObject({ ok: true });
});

test("on a full disk nothing is acknowledged or allowed, and all goes on once there is room", async () => {
  const made = await rig();
  const { data } = made.bulkhead;
  mkdirSync(data);
  const under = ["bwrap", "--dev-bind", "/", "/", "--size", "8000000", "--tmpfs", data, "--"];
  const host = await serve(made.bulkhead, { under });
  const inside = `/proc/${host.pid()}/root${data}`;
  const turn = await throughFault(made, host);

  expect(() => writeFileSync(join(inside, "filler"), Buffer.alloc(9e6))).toThrow(/ENOSPC/);
  const refused = await made.send(host);
  expect(refused).toMatchObject(UNAVAILABLE);
  expect(refused.headers.get("retry-after")).toBe("5");
  await host.problem(/bulkhead\.db cannot be used: database or disk is full\. Free some space/);
  await turn.tryActions();

  rmSync(join(inside, "filler"));
  await turn.expectRecovery();
  // SQLite resolves links, and so cannot open it from outside the mount.
  const copy = join(made.bulkhead.dir, "copy");
  mkdirSync(copy);
  process.kill(host.pid(), "SIGSTOP");
  for (const name of ["bulkhead.db", "bulkhead.db-wal"]) copyFileSync(join(inside, name), join(copy, name));
  const store = await opened(copy);
  expect(await verifyRecord(store)).toMatchObject({ ok: true });
  expect(await store.run(turnOps.turns, { limit: 9 })).toHaveLength(2);
});

test("a locked database refuses events, and holds a turn's actions back until it is free", async () => {
  const made = await rig();
  const host = await serve(made.bulkhead);
  const script = `${made.wait("locked")}; read -t 2 <> <(:); curl -s ${made.site.url}/read`;
  const { turn } = (await made.send(host, script)).body;
  const go = await made.reached("locked");
  const database = new Database(join(made.bulkhead.data, "bulkhead.db"));
  onTestFinished(() => void database.close());

  database.exec("BEGIN IMMEDIATE");
  go();
  expect(await made.send(host)).toMatchObject(UNAVAILABLE);
  await host.problem(/database is locked\. Another program holds its lock/);
  database.exec("ROLLBACK");
  // A read is not synced first, but may not run ahead of a record that has stalled.
  expect(made.paths()).toEqual([]);

  await host.ended(turn);
  expect(await made.outcome(host)).toBe("succeeded");
  expect((await made.bulkhead.cli(["audit", "verify"])).code).toBe(0);
});

test("while the data folder is gone nothing is acknowledged or allowed, and all goes on when it is back", async () => {
  const made = await rig();
  const { data } = made.bulkhead;
  const host = await serve(made.bulkhead);
  const turn = await throughFault(made, host);

  renameSync(data, `${data}-away`);
  expect(await made.send(host)).toMatchObject(UNAVAILABLE);
  await host.problem(/bulkhead\.db was removed while in use\. Nothing is accepted until it is put back/);
  await turn.tryActions();
  expect(existsSync(data)).toBe(false);

  renameSync(`${data}-away`, data);
  await turn.expectRecovery();
  expect((await made.bulkhead.cli(["audit", "verify"])).code).toBe(0);
});

async function opened(folder: string) {
  const store = await openStore(folder);
  onTestFinished(() => store.close());
  return store;
}

/** A store that has paused `a`, then had its backup taken, then paused `b`, which is only in its log so far. */
async function inUse() {
  const { dir, data } = project({});
  const store = await opened(data);
  const pause = (party: string) => store.run(pauseOps.pause, { party, owner: null, by: "ada" });
  await store.run(dropOps.makeDecoyKey);
  await pause("a");
  await backUp(data, join(dir, "backup"));
  await pause("b");
  /** What a host that started now would find. */
  async function onDisk() {
    await store.close();
    const next = await opened(data);
    expect(await verifyRecord(next)).toMatchObject({ ok: true });
    return (await next.run(pauseOps.pauses)).map(({ party }) => party).sort();
  }
  return { data, pause, onDisk, file: join(data, "bulkhead.db"), backup: join(dir, "backup/bulkhead.db") };
}

type InUse = Awaited<ReturnType<typeof inUse>>;

test.each<[string, (paths: InUse) => void, RegExp]>([
  ["removed", ({ file }) => rmSync(file), /was removed while in use/],
  ["removed with its folder", ({ data }) => rmSync(data, { recursive: true }), /was removed while in use/],
  ["emptied", ({ file }) => truncateSync(file), /was overwritten while in use/],
  ["overwritten with junk", ({ file }) => writeFileSync(file, "x".repeat(9999)), /not a database/],
])("a database that was %s takes no write until a backup is restored", async (_, lose, message) => {
  const paths = await inUse();
  lose(paths);
  await expect(paths.pause("c")).rejects.toThrow(message);
  await expect(paths.pause("c")).rejects.toThrow(message);
  mkdirSync(paths.data, { recursive: true });
  copyFileSync(paths.backup, paths.file);
  await paths.pause("d");
  expect(await paths.onDisk()).toEqual(["a", "d"]);
});

test.each<[string, (paths: InUse) => void]>([
  ["moved", ({ backup, file }) => renameSync(backup, file)],
  ["copied", ({ backup, file }) => copyFileSync(backup, file)],
])("a backup that is %s over the database is used, without the old one's log", async (_, replace) => {
  const paths = await inUse();
  replace(paths);
  await paths.pause("c");
  expect(await paths.onDisk()).toEqual(["a", "c"]);
});

test.each(["-wal", "-shm"])("the removal of the %s file loses nothing", async (suffix) => {
  const { file, pause, onDisk } = await inUse();
  rmSync(file + suffix);
  await pause("c");
  expect(existsSync(file + suffix)).toBe(true);
  expect(await onDisk()).toEqual(["a", "b", "c"]);
});

test("a new database in the place of the old one is not used, and the old one is whole when it comes back", async () => {
  const { data, file, pause, onDisk } = await inUse();
  renameSync(file, `${file}-away`);
  await expect(pause("c")).rejects.toThrow(/was removed/);
  await (await openStore(data)).close();
  await expect(pause("c")).rejects.toThrow(/a new database, or that of another installation/);
  renameSync(`${file}-away`, file);
  await pause("d");
  expect(await onDisk()).toEqual(["a", "b", "d"]);
});
