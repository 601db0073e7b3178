import { mkdirSync, readFileSync, readlinkSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { expect, test } from "vitest";
import { fixFor } from "../../../src/core/sandbox/diagnose.ts";
import { descendantsOf } from "../../support/processes.ts";
import { project, SHELL_AGENT, until } from "../../support/project.ts";
import { upstream } from "../../support/upstream.ts";

const open = { triggers: { open: { agent: "shell", allow: { commands: ["**"] } } } };

test("a turn has namespaces of its own, an ordinary uid and no capabilities", async () => {
  const kinds = ["user", "mnt", "pid", "ipc", "uts", "cgroup", "net"];
  const { stdout } = await project(open).sh(
    "open",
    `cd /proc/self/ns; readlink ${kinds.join(" ")}; id -u; grep -E '^(Cap|NoNewPrivs)' /proc/self/status`,
  );
  const lines = stdout.trim().split("\n");
  for (const [at, kind] of kinds.entries()) {
    expect(lines[at]).toMatch(`${kind}:[`);
    expect(lines[at]).not.toBe(readlinkSync(`/proc/self/ns/${kind}`));
  }
  expect(lines.slice(7).map((line) => line.replace(/.*\t/, ""))).toEqual([
    "1000",
    ...Array(5).fill("0".repeat(16)),
    "1",
  ]);
});

test("a turn sees nothing of the host's home, config, data, environment or descriptors", async () => {
  const bulkhead = project(open, { env: { HOST_ONLY: "only-on-the-host" } });
  const paths = [homedir(), bulkhead.file, bulkhead.data, "/etc/shadow", "/var/lib", "/sys"];
  const { stdout } = await bulkhead.cli([
    "run",
    "open",
    "--",
    "bash",
    "-c",
    `ls -d ${paths.join(" ")}; env | grep HOST_ONLY; ls /proc/$$/fd; :`,
  ]);
  expect(stdout).toBe("0\n1\n2\n");
});

test("only the turn's own folders are writable, and nothing in them reaches the next turn", async () => {
  const bulkhead = project(open);
  const folders = "/ /usr /etc /run/bulkhead /dev /proc /home /workspace /home/agent /tmp /var/tmp /dev/shm";
  const written = await bulkhead.sh(
    "open",
    `for d in ${folders}; do touch $d/left 2>/dev/null && echo $d; done`,
  );
  expect(written.stdout.trim().split("\n")).toEqual([
    "/workspace",
    "/home/agent",
    "/tmp",
    "/var/tmp",
    "/dev/shm",
  ]);
  expect((await bulkhead.sh("open", `for d in ${folders}; do ls $d/left 2>/dev/null; done`)).stdout).toBe("");
});

test("a turn cannot dial a server on the host, even with any program", async () => {
  const server = await upstream();
  const { code } = await project(open).sh("open", `echo hello > /dev/tcp/127.0.0.1/${server.port}`);
  expect([code, server.counts.connections]).toEqual([1, 0]);
});

test("a mounted folder is read-only, and the config, secrets and data in it stay hidden", async () => {
  const bulkhead = project(
    {
      data: "./tools/data",
      agents: { shell: { ...SHELL_AGENT, mounts: ["./tools"] } },
      triggers: {
        open: {
          agent: "shell",
          secrets: { TOKEN: { file: "./tools/token" } },
          allow: { commands: ["hello", "cat **", "ls **"] },
        },
      },
    },
    { files: { "tools/bin/hello": "#!/bin/sh\necho hello\n", "tools/token": "made-up-token-123" } },
  );
  mkdirSync(join(bulkhead.dir, "tools/data"), { mode: 0o755 });
  const { stdout, stderr } = await bulkhead.sh(
    "open",
    `hello; cd /opt/host${bulkhead.dir}/tools; cat token; ls data; echo > new`,
  );
  expect(stdout).toBe("hello\n");
  expect(stderr).toContain("Read-only file system");
});

test("on the host, a turn's processes are never root's", async () => {
  const bulkhead = project(open);
  const run = bulkhead.spawn(["run", "open", "--", "bash", "-c", "echo up; sleep 60"]);
  await until(() => run.printed.stdout, "the turn to start");
  const owners = descendantsOf(run.child.pid!).map(
    (pid) => /^Uid:\t(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, "utf8"))![1],
  );
  expect(new Set(owners)).toEqual(new Set([String(process.getuid!() || 65533)]));
  expect(statSync(bulkhead.data).mode & 0o077).toBe(0);
  await run.stop();
});

test("a turn whose warden dies fails, and none of its processes lives on", async () => {
  const bulkhead = project(open);
  const run = bulkhead.spawn(["run", "open", "--", "bash", "-c", "sleep 60 & echo up; wait"]);
  await until(() => run.printed.stdout, "the turn to start");
  const processes = descendantsOf(run.child.pid!);
  process.kill(processes[1], "SIGKILL");
  expect(await run.exited).toBe(125);
  expect(run.printed.stderr).toContain("The sandbox died");
  expect(processes.filter((pid) => statSync(`/proc/${pid}`, { throwIfNoEntry: false }))).toEqual([]);
});

const facts = { appArmorRestricts: false, userNamespacesOff: false, inContainer: false };
test.each([
  ["bwrap: setting up uid map: Permission denied", { appArmorRestricts: true }, "/etc/apparmor.d/bwrap"],
  [
    "bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted",
    { appArmorRestricts: true },
    "/etc/apparmor.d/bwrap",
  ],
  [
    "bwrap: No permissions to create new namespace",
    { inContainer: true, appArmorRestricts: true },
    "seccomp=unconfined",
  ],
  ["bwrap: Creating new namespace failed", { userNamespacesOff: true }, "user.max_user_namespaces"],
  ["warden: cannot install the seccomp filter", {}, "Linux 5.19"],
])("the fix for %j is named", (output, differing, fix) => {
  expect(fixFor(output, { ...facts, ...differing })).toContain(fix);
});
