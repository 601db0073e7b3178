// The host runs on a small file system of its own, which holds its data and its shares.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, rmSync, statfsSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { serve, WEBHOOK } from "../../faults/host.ts";
import { deliver, project, until } from "../../support/project.ts";

const MB = 1e6;
const SIZE = 600 * MB;
const OVER = { status: "failed", reason: expect.stringContaining("disk limit of 10MB") };

async function onSmallDisk() {
  const trigger = (shares: object, disk: string) => ({
    agent: "shell",
    webhook: WEBHOOK,
    prompt:
      "cd /shares/* || cd /tmp; eval \"$(python3 -c \"import json; print(json.load(open('/run/bulkhead/event.json'))['script'])\")\"; exit",
    allow: { commands: ["**"], shares },
    limits: { disk },
  });
  const made = project(
    {
      data: "./disk/data",
      shares: { memory: { path: "./disk/memory" }, output: { path: "./disk/output" } },
      triggers: {
        own: trigger({ memory: "own" }, "10MB"),
        write: trigger({ output: "write" }, "10MB"),
        roomy: trigger({ memory: "own" }, "100MB"),
        plain: trigger({}, "10MB"),
      },
    },
    { database: null },
  );
  const disk = join(made.dir, "disk");
  mkdirSync(disk);
  const mounts = ["--size", `${SIZE}`, "--tmpfs", disk, "--dir", `${disk}/memory`, "--dir", `${disk}/output`];
  const host = await serve(made, { under: ["bwrap", "--dev-bind", "/", "/", ...mounts, "--"] });
  const inside = `/proc/${host.pid()}/root${disk}`;
  let sent = 0;
  return {
    host,
    inside,
    free: () => statfsSync(inside).bavail * statfsSync(inside).bsize,
    async run(name: string, script: string) {
      const { status, body } = await deliver(`${host.hooks}/hooks/${name}`, { script, number: ++sent });
      expect(status).toBe(200);
      return host.ended(body.turn);
    },
  };
}

const python = (code: string) =>
  `python3 - <<'END'\nimport ctypes, mmap, os, socket, time\n${code}\ntime.sleep(20)\nEND`;
const NAMELESS = "f = open('f', 'w+b'); os.unlink('f'); f.write(bytes(6 << 20)); f.flush()";

test.for([
  ["one large file", "own", "head -c 2G /dev/zero > big"],
  ["one large file", "write", "head -c 2G /dev/zero > big"],
  ["a file written just before the exit", "own", "head -c 11M /dev/zero > big"],
  ["a share and the scratch space together", "own", "head -c 6M /dev/zero | tee part > /tmp/part"],
  ["many empty files", "own", "for n in {1..20000}; do : > $n; done"],
  ["a folder that cannot be listed", "own", "mkdir -m 300 d; head -c 2G /dev/zero > d/big"],
  ["space that is only allocated", "own", "fallocate -l 590M big || fallocate --posix -l 590M big"],
  [
    "a shared mapping",
    "own",
    python(
      "f = open('f', 'w+b'); f.truncate(500 << 20); m = mmap.mmap(f.fileno(), 0)\nfor at in range(0, len(m), 4096): m[at] = 1",
    ),
  ],
  ["deleted files that are open", "own", python(`kept = []\nfor n in range(4): ${NAMELESS}; kept.append(f)`)],
  [
    "deleted files of a process that hides them",
    "own",
    python(`ctypes.CDLL(None).prctl(4, 0); kept = []\nfor n in range(4): ${NAMELESS}; kept.append(f)`),
  ],
  [
    "deleted files in a socket's queue",
    "own",
    python(
      `a, b = socket.socketpair()\nfor n in range(4): ${NAMELESS}; socket.send_fds(a, [b'x'], [f.fileno()]); f.close()`,
    ),
  ],
] as const)("%s counts against limits.disk (%s)", async ([, trigger, script]) => {
  const disk = await onSmallDisk();
  expect(await disk.run(trigger, script)).toMatchObject(OVER);
  expect(disk.free()).toBeGreaterThan(SIZE / 2);
});

test("what a turn adds to an older file counts, and what was there does not", async () => {
  const disk = await onSmallDisk();
  expect(await disk.run("roomy", "head -c 50M /dev/zero > old")).toMatchObject({ status: "succeeded" });
  expect(await disk.run("own", "head -c 5M /dev/zero >> old")).toMatchObject({ status: "succeeded" });
  expect(await disk.run("own", "head -c 15M /dev/zero >> old")).toMatchObject(OVER);
});

test("a turn is not charged for files that it has removed again, or for what others write", async () => {
  const disk = await onSmallDisk();
  const churn = "for n in {1..10}; do head -c 4M /dev/zero > f; sleep 0.03; rm f; done";
  execFileSync("bash", ["-c", `cd ${disk.inside}/output; touch {1..3000}`]);
  const ended = disk.run("write", `${churn}; : > ready; until [ -e go ]; do sleep 0.02; done; ${churn}`);
  await until(() => existsSync(`${disk.inside}/output/ready`), "the turn");
  writeFileSync(`${disk.inside}/other`, Buffer.alloc(50 * MB));
  writeFileSync(`${disk.inside}/output/go`, "");
  expect(await ended).toMatchObject({ status: "succeeded" });
});

test("turns that each stay under their limit leave the store its reserve, and intake goes on", async () => {
  const disk = await onSmallDisk();
  const inReserve = { status: "failed", reason: expect.stringContaining("down to the reserve") };
  const ends = [];
  for (let turn = 0; turn < 8; turn++) ends.push(await disk.run("roomy", `head -c 80M /dev/zero > ${turn}`));
  expect(ends).toMatchObject([...Array(5).fill({ status: "succeeded" }), ...Array(3).fill(inReserve)]);
  expect(disk.free()).toBeGreaterThan(SIZE / 8);
  expect(readdirSync(`${disk.inside}/memory/shell`).sort().join("")).toBe("012345");
  expect(await disk.run("plain", "true")).toMatchObject({ status: "succeeded" });
});

test("a turn's record leaves the store its reserve too, and later events wait for room", async () => {
  const disk = await onSmallDisk();
  execFileSync("fallocate", ["-l", `${disk.free() - SIZE / 8 - 3 * MB}`, `${disk.inside}/other`]);
  const flood = "word=$(printf %060000d 0); for n in {1..1500}; do /bin/true $word; done";
  expect(await disk.run("plain", flood)).toMatchObject({
    status: "failed",
    reason: expect.stringContaining("kept for new events"),
  });

  const { status, body } = await deliver(`${disk.host.hooks}/hooks/plain`, { script: "true" });
  expect(status).toBe(200);
  await disk.host.problem(/Queued turns wait/);
  expect(disk.host.all("started")).toHaveLength(1);
  rmSync(`${disk.inside}/other`);
  expect(await disk.host.ended(body.turn)).toMatchObject({ status: "succeeded" });
});

test("on the machine's own file system, a bounded write is ended too, and a small one is not", async () => {
  const allow = { commands: ["**"], shares: { memory: "own" } };
  const triggers = { t: { agent: "shell", allow, limits: { disk: "10MB" } } };
  const made = project(
    { shares: { memory: { path: "./memory" } }, triggers },
    { files: { "memory/.keep": "" } },
  );
  expect((await made.sh("t", "head -c 5M /dev/zero > /shares/memory/small")).turn.status).toBe("succeeded");
  expect((await made.sh("t", "head -c 100M /dev/zero > /shares/memory/big")).turn).toMatchObject(OVER);
  const { size } = statSync(join(made.dir, "memory/shell/big"));
  expect(size).toBeLessThan(100 * MB);
});
