import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { allowanceFor, readAllowance } from "../../../src/app/wrap/allow.ts";
import { startScriptedModel } from "../../support/scripted-model.ts";
import { Laptop } from "../../support/wrap.ts";

const KEY = "made-up-model-key-0123456789";

function newLaptop(env?: Record<string, string>) {
  const laptop = new Laptop(env);
  onTestFinished(() => laptop.close());
  return laptop;
}

async function newModel() {
  const model = await startScriptedModel(() => ({ text: "Hello." }));
  onTestFinished(() => model.close());
  return model;
}

test("it passes on streams and the exit code, holds only a decoy, and keeps its record elsewhere", async () => {
  const model = await newModel();
  const laptop = newLaptop({ ANTHROPIC_API_KEY: KEY, ANTHROPIC_BASE_URL: model.url, OTHER: "private" });
  const call = JSON.stringify({ model: "m", max_tokens: 9, messages: [{ role: "user", content: "Hi" }] });
  const script = `pwd; cat; env; ls -A ${laptop.home}; curl -s $ANTHROPIC_BASE_URL/v1/messages --json '${call}'; exit 7`;
  writeFileSync(join(laptop.folder, "go.sh"), `#!/bin/sh\n${script}`, { mode: 0o755 });
  const { code, stdout, stderr } = await laptop.cli(["wrap", "--", "./go.sh"], { stdin: "typed\n" });
  expect({ code, stderr }).toEqual({ code: 7, stderr: "" });
  expect(stdout).toContain(`${laptop.folder}\ntyped\n`);
  expect(stdout).toMatch(/ANTHROPIC_API_KEY=bulkhead_decoy_.*Hello\./s);
  expect(stdout).not.toMatch(/made-up|private|\.gitconfig|\.local/);
  expect(model.requests[0]?.headers["x-api-key"]).toBe(KEY);
  expect(readdirSync(laptop.folder)).toEqual(["go.sh"]);
  const turns = await laptop.cli(["turns", "--config", join(laptop.home, ".local/state/bulkhead/wrap.yaml")]);
  expect(turns.stdout).toMatch(/wrap.*failed|failed.*wrap/);
});

test("it ends when its reader leaves", async () => {
  const { child, exited } = newLaptop().start(["wrap", "--", "yes"]);
  child.stdout.once("data", () => child.stdout.destroy());
  expect(await exited).toBe(141);
});

test("the --allow that it prints for a refusal opens it", async () => {
  const [server, laptop] = [await newModel(), newLaptop()];
  const command = ["--", "curl", "-s", "--noproxy", "", `${server.url}/page?q=1`];
  const refused = await laptop.cli(["wrap", ...command]);
  expect(server.requests).toEqual([]);
  const rule = /To open it: --allow (\S+)/.exec(refused.stderr)?.[1] ?? refused.stderr;
  expect((await laptop.cli(["wrap", "--allow", rule, ...command])).stderr).toBe("");
  expect(server.requests.map(({ path }) => path)).toEqual(["/page?q=1"]);
});

test("the command that it prints for the record shows it", async () => {
  const laptop = newLaptop();
  laptop.sh("git init -q");
  const { stderr } = await laptop.wrap("echo x > .git/hooks/pre-commit");
  const words = /The record: bulkhead (.*)/.exec(stderr)![1].split(" ");
  expect(await laptop.cli(words)).toMatchObject({ code: 0, stdout: expect.stringContaining("pre-commit") });
});

test("a program's option with no -- before it gets the fix", async () => {
  const { code, stderr } = await newLaptop().cli(["wrap", "bash", "-e"]);
  expect([code, stderr]).toEqual([125, expect.stringContaining("put `--` before the program")]);
});

test("it says how to reach a port of the user's that it called, unless it had a server there itself", async () => {
  const [server, laptop] = [await newModel(), newLaptop()];
  const { port } = new URL(server.url);
  const own = `python3 -c 'import socket as s; a = s.create_server(("127.0.0.1", 0)); s.create_connection(a.getsockname())'`;
  const command = ["--", "sh", "-c", `${own}; curl -s localhost:${port}/page`];
  const { stderr } = await laptop.cli(["wrap", ...command]);
  expect(stderr.match(/--allow \S+/g)).toEqual([`--allow http://localhost:${port}`]);
  expect((await laptop.cli(["wrap", "--allow", `http://localhost:${port}`, ...command])).stderr).toBe("");
  expect(server.requests.map(({ path }) => path)).toEqual(["/page"]);
});

test("it warns when a folder that is opened holds logins", async () => {
  const laptop = newLaptop();
  laptop.sh("mkdir ../.cargo; touch ../.cargo/credentials.toml");
  const { stderr } = await laptop.cli(["wrap", "--allow", "~/.cargo", "--", "true"]);
  expect(stderr).toContain("can read the logins in its credentials.toml");
});

test("with --trigger, that trigger's rules hold, and its data in the folder stays hidden", async () => {
  const laptop = newLaptop();
  const config = JSON.stringify({
    version: 1,
    agents: { a: { runtime: "command", command: ["true"] } },
    triggers: { t: { agent: "a", allow: { commands: ["ls **"] } } },
  });
  writeFileSync(join(laptop.folder, "bulkhead.yaml"), config);
  const script = "ls .bulkhead; echo x > bulkhead.yaml; uname -s; id -u";
  const { stdout, stderr } = await laptop.cli([
    "wrap",
    "--trigger",
    "t",
    "--allow",
    "id *",
    "--allow",
    "id -u",
    "--",
    "bash",
    "-c",
    script,
  ]);
  expect(stdout).toBe("1000\n");
  expect(stderr).toContain("To open it: --allow 'uname -s'");
  expect(readFileSync(join(laptop.folder, "bulkhead.yaml"), "utf8")).toBe(config);
});

test("with --trigger, the folder gives a turn the label of a share in it, and keeps it for the next", async () => {
  const [server, laptop] = [await newModel(), newLaptop()];
  mkdirSync(join(laptop.folder, "customers"));
  const browse = async (label: object) => {
    const network = [`GET ${server.url}/docs`, { request: `GET ${server.url}/orders`, label: "customer" }];
    const config = {
      version: 1,
      agents: { a: { runtime: "command", command: ["true"] } },
      shares: { customers: { path: "customers", ...label } },
      triggers: {
        t: { agent: "a", allow: { network } },
        other: { agent: "a", allow: { shares: { customers: "read" } } },
      },
    };
    writeFileSync(join(laptop.folder, "bulkhead.yaml"), JSON.stringify(config));
    return (
      await laptop.cli(["wrap", "--trigger", "t", "--", "curl", "-s", "--noproxy", "", `${server.url}/docs`])
    ).stdout;
  };
  for (const label of [{ label: "customer" }, {}])
    expect(await browse(label)).toContain("holds the label customer");
});

test.each([
  ["the home folder", ["--", "true"], "home", "Run wrap in a project's own folder."],
  ["no key", ["--", "claude"], "folder", "export ANTHROPIC_API_KEY="],
  ["no command", [], "folder", "bulkhead wrap -- claude"],
  ["a program that is not there", ["--", "no-such-program"], "folder", "is not on this machine's PATH"],
  ["a rule that it cannot read", ["--allow", "everything", "--", "true"], "folder", "Give a host"],
  ["the home folder to read", ["--allow", "~", "--", "true"], "folder", "the host's own state"],
] as const)("it refuses %s, and says what to do", async (_, args, where, words) => {
  const laptop = newLaptop();
  const { code, stderr } = await laptop.cli(["wrap", ...args], { cwd: laptop[where] });
  expect(stderr).toContain(words);
  expect(code).toBe(125);
});

test.each([
  ["GET", "https://docs.example/a?b=c", "docs.example", "GET,HEAD https://docs.example/**"],
  [
    "POST",
    "https://api.example:8443/a?b",
    "POST https://api.example:8443/a",
    "POST https://api.example:8443/a",
  ],
  ["POST", "https://api.example/**", undefined, undefined],
])("a refused %s %s is opened by %s", (method, url, word, rule) => {
  expect(allowanceFor({ code: "host_not_allowed", method, url })).toBe(word);
  expect(word && readAllowance(word)[1]).toBe(rule);
});
