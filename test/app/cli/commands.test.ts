import { execFileSync } from "node:child_process";
import { readdirSync, rmSync } from "node:fs";
import { expect, test } from "vitest";
import { installPath } from "../../../src/lib/install.ts";
import { CLI, deliver, project, until } from "../../support/project.ts";

const webhook = { scheme: "github", secret: { env: "HOOK_SECRET" } };
const config = { triggers: { work: { agent: "shell", webhook, allow: { commands: ["cat"] } } } };
const ESCAPES = "\x1b]0;title\x07\x1b[2J\r\u009b31m\u202e";

test("`run` prints the reply, and exits 1 when the turn fails", async () => {
  const bulkhead = project(config);
  expect(await bulkhead.cli(["run", "work", "--prompt", "echo hello"])).toEqual({
    code: 0,
    stdout: "hello\n",
    stderr: "",
  });
  expect(await bulkhead.cli(["run", "work", "--prompt", "echo why >&2; exit 4"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("exited with 4. Its last error: why"),
  });
  expect(await bulkhead.json("run", "work", "--prompt", "echo hello")).toMatchObject({
    id: expect.any(String),
    trigger: "work",
    agent: "shell",
    scope: {},
    reply: "hello",
    reason: null,
    status: "succeeded",
  });
});

test("`run -- COMMAND` passes input, output and the exit code through, and its own failure is 125", async () => {
  const bulkhead = project(config);
  const stdin = "x".repeat(1e6);
  expect(
    await bulkhead.cli(["run", "work", "--", "sh", "-c", "cat; echo oh >/dev/stderr; exit 3"], { stdin }),
  ).toEqual({ code: 3, stdout: stdin, stderr: "oh\n" });
  expect((await bulkhead.cli(["run", "nobody", "--", "true"])).code).toBe(125);
  expect((await bulkhead.cli(["run", "work", "--", "no-such-program"])).code).toBe(125);
});

test("Ctrl-C cancels a turn in the foreground", async () => {
  const bulkhead = project(config);
  const run = bulkhead.spawn(["run", "work", "--", "sh", "-c", "echo up; read line"]);
  await until(() => run.printed.stdout, "the turn to start");
  expect(await run.stop("SIGINT")).toBe(125);
  expect(await bulkhead.json("turns")).toMatchObject([{ status: "cancelled" }]);
});

test.each([
  [["nonsense"], "unknown command"],
  [["run"], "missing required argument"],
  [["run", "wrok"], 'Did you mean "work"?'],
  [["run", "work", "hello"], "Put -- before a command"],
  [["run", "work", "--payload", "missing.json"], "does not exist"],
  [["run", "work", "--payload", "bulkhead.yaml"], "is not valid JSON"],
  [["turns", "--limit", "0"], "whole number"],
  [["check", "--config", "missing.yaml"], "bulkhead init"],
  [["init"], "nothing was written"],
  [
    ["send", "--url", "http://127.0.0.1:1", "--scheme", "github", "--secret-env", "UNSET", "--payload", "-"],
    "UNSET is empty",
  ],
])("%j is bad usage: %s", async (args, cause) => {
  const { code, stdout, stderr } = await project(config).cli([...args, "--json"]);
  expect([code, stderr, JSON.parse(stdout).error.message]).toEqual([
    2,
    expect.stringContaining(cause),
    expect.stringContaining(cause),
  ]);
});

test("commands that only look need no secret, and take options before their name", async () => {
  const bulkhead = project(config);
  for (const prompt of ["echo 1", "echo 2"]) await bulkhead.run("work", { prompt });
  const { stdout } = await bulkhead.cli(["--config", bulkhead.file, "--json", "turns", "--limit", "1"], {
    env: { HOOK_SECRET: "" },
  });
  expect(JSON.parse(stdout)).toMatchObject([{ reply: "2" }]);
});

test("control characters in outside text never reach a terminal", async () => {
  const prompt = `printf %s '${ESCAPES}'; id '${ESCAPES}'; printf %s '${ESCAPES}' >&2; exit 1`;
  const bulkhead = project({
    triggers: { work: { agent: "shell", webhook, when: { kind: "work" }, prompt } },
  });
  const host = await bulkhead.serve();
  await deliver(`${host.url}/hooks/work`, { kind: ESCAPES });
  const { body } = await deliver(`${host.url}/hooks/work`, { kind: "work" });
  await until(() => host.printed.stdout.includes("failed"), "the turn to end");

  const onTerminal = (...args: string[]) => {
    const run = "import pty, sys; pty.spawn(sys.argv[1:])";
    return execFileSync("python3", ["-c", run, process.execPath, CLI, ...args], {
      cwd: bulkhead.dir,
      env: bulkhead.env,
      encoding: "utf8",
      stdio: ["ignore", "pipe", "pipe"],
    });
  };
  const commands = [
    ["run", "work"],
    ["run", "work", "--", "bash", "-c", prompt],
    ["turns", body.turn, "--all"],
    ["turns", "--json"],
    ["deliveries"],
    ["audit"],
  ];
  const screens = commands.map((args) => onTerminal(...args));
  expect(screens[0]).toContain("\x1b[31mrefused");
  for (const screen of [...screens, host.printed.stdout]) {
    expect(screen).toContain("[2J");
    expect(screen.replace(/\x1b\[\d+m|\r\n/g, "")).not.toMatch(/[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]/);
  }
  expect(JSON.parse(screens[3])[2].reply).toBe(ESCAPES);
});

test("`check` says what a trigger may do, and states the exceptions", async () => {
  const secrets = { KEY: { env: "HOOK_SECRET", expose: true } };
  const { code, stdout } = await project({
    triggers: { work: { agent: "shell", webhook, secrets, allow: { commands: ["perl **"] } } },
  }).cli(["check"]);
  expect(code).toBe(0);
  for (const words of ["`perl **`", "signs no time", "really holds this secret", "allows an interpreter"])
    expect(stdout).toContain(words);
});

test("`doctor` starts a real sandbox, says how limits are held, and fails on a bad config", async () => {
  const bulkhead = project({ ...config, sandbox: { cgroups: false } });
  const { ok, checks } = await bulkhead.json("doctor");
  expect(ok).toBe(true);
  expect(checks).toContainEqual({
    name: "sandbox",
    status: "ok",
    detail: expect.stringContaining("exec check"),
  });
  expect(checks).toContainEqual({
    name: "limits",
    status: "warn",
    detail: expect.stringContaining("rlimits and a watchdog"),
  });
  expect(await bulkhead.cli(["doctor"], { env: { HOOK_SECRET: "" } })).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("HOOK_SECRET is empty"),
  });
});

test("where user namespaces are forbidden, `doctor` names the fix and `serve` does not start", () => {
  const bulkhead = project(config);
  const confined = (command: string) => {
    const confine = ["--dev-bind", "/", "/", "--unshare-user", "--uid", "1000", "--disable-userns"];
    return () =>
      execFileSync("bwrap", [...confine, process.execPath, CLI, command], {
        cwd: bulkhead.dir,
        env: bulkhead.env,
        encoding: "utf8",
        stdio: "pipe",
        timeout: 30_000,
      });
  };
  expect(confined("doctor")).toThrow(
    expect.objectContaining({
      status: 1,
      stdout: expect.stringMatching(/fail +sandbox .*(user namespaces|unconfined)/i),
    }),
  );
  expect(confined("serve")).toThrow(expect.objectContaining({ status: 1, stdout: "" }));
});

test("the minimal template runs as its own comment says", async () => {
  const bulkhead = project("");
  rmSync(bulkhead.file);
  expect(readdirSync(installPath("examples/templates"))).toContain("minimal");
  expect((await bulkhead.cli(["init", "minimal"])).stdout).toContain('bulkhead run hello --prompt "Hi"');
  expect((await bulkhead.cli(["run", "hello", "--prompt", "Hi"])).stdout).toBe("Hi\n");
});

test("turns can be listed while the config is half edited", async () => {
  const bulkhead = project(config);
  await bulkhead.run("work", { prompt: "echo 1" });
  bulkhead.configure({ ...config, trigers: {} });
  expect(await bulkhead.json("turns")).toHaveLength(1);
  expect((await bulkhead.cli(["check"])).code).toBe(2);
});
