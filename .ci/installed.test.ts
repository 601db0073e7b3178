// The main jobs on each install that install.js made: Claude Code reviews for Gitea, and edits a folder under `wrap`.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import {
  chownSync,
  cpSync,
  existsSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  writeFileSync,
} from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { parseDocument } from "yaml";
import { installPath } from "../src/lib/install.ts";
import { type Gitea, REPO, startGitea } from "../test/support/gitea.ts";
import { HOOK_SECRET, until } from "../test/support/project.ts";
import {
  type Script,
  type ScriptedModel,
  shellSteps,
  startScriptedModel,
} from "../test/support/scripted-model.ts";
import { freePort } from "../test/support/upstream.ts";

const folder = process.env.TEST_INSTALLS;
if (!folder) throw new Error("TEST_INSTALLS must name the folder that .ci/install.js filled.");
const USERS = [
  ["root", 0],
  ["an ordinary user", 65534],
];
const KEY = "sk-made-up-model-key-0123";
const ADDON = "build/Release/better_sqlite3.node";

let gitea: Gitea, model: ScriptedModel, script: Script;
beforeAll(async () => {
  const claude = installPath(
    `test/agents/node_modules/@anthropic-ai/claude-code-linux-${process.arch}/claude`,
  );
  cpSync(claude, join(folder, "agent/claude"));
  [gitea, model] = await Promise.all([startGitea(), startScriptedModel((call) => script(call))]);
});
afterAll(() => Promise.all([gitea?.close(), model?.close()]));

describe.each(readdirSync(join(folder, "installs")))("%s", (name) => {
  const bin = join(folder, "installs", name, "bin");
  const installed = join(realpathSync(join(bin, "bulkhead")), "../..");

  beforeAll(() => {
    const sqlite = dirname(createRequire(`${installed}/`).resolve("better-sqlite3/package.json"));
    if (!existsSync(join(sqlite, ADDON)))
      cpSync(installPath("node_modules/better-sqlite3", ADDON), join(sqlite, ADDON));
  });

  test("holds a warden for each architecture, the types and the deploy files, and no build tool", () => {
    for (const file of ["warden", "warden-watch", "fstat.so"]) {
      const machineOf = (arch) => readFileSync(join(installed, `dist/linux-${arch}`, file)).readUInt16LE(18);
      expect([machineOf("x64"), machineOf("arm64")]).toEqual([62, 183]); // ELF's numbers for them
    }
    const has = (path) => existsSync(join(installed, path));
    const wanted = ["dist/types/index.d.ts", "bulkhead.schema.json", "deploy/bulkhead.service", "LICENSE"];
    expect(wanted.filter(has)).toEqual(wanted);
    expect(["src", "test", "node_modules/esbuild", "node_modules/preact"].filter(has)).toEqual([]);
  });

  function newAccount(uid, variables) {
    const cwd = mkdtempSync(join(folder, "home-"));
    chownSync(cwd, uid, uid);
    const env = {
      PATH: `${bin}:${folder}/agent:/usr/bin:/bin`,
      HOME: cwd,
      ANTHROPIC_API_KEY: KEY,
      ...variables,
    };
    return { cwd, env, uid, gid: uid };
  }

  test.each(USERS)("as %s, wrap lets Claude Code change the folder and nothing else", async (_, uid) => {
    const account = newAccount(uid, { ANTHROPIC_BASE_URL: model.url });
    const home = account.cwd;
    await promisify(execFile)("sh", ["-ec", "echo private > diary; git init -q app"], account);
    script = shellSteps(
      [
        `echo "key=$ANTHROPIC_API_KEY" > notes; cat ${home}/diary >> notes; echo x > .git/hooks/pre-commit; echo x > ${home}/diary`,
      ],
      "Edited.",
    );
    const command = ["wrap", "--", "claude", "-p", "Edit the notes", "--allowedTools", "Bash"];
    const running = promisify(execFile)("bulkhead", command, { ...account, cwd: join(home, "app") });
    running.child.stdin.end();
    const { stdout, stderr } = await running;

    expect(stdout).toBe("Edited.\n");
    expect(stderr).toContain("refused change .git/hooks/pre-commit");
    const notes = readFileSync(join(home, "app/notes"), "utf8");
    expect(notes).toMatch(/^key=\S*\n$/);
    expect(notes).not.toContain(KEY);
    expect(JSON.stringify(model.requests.at(-1).headers)).toContain(KEY);
    expect(existsSync(join(home, "app/.git/hooks/pre-commit"))).toBe(false);
    expect(readFileSync(join(home, "diary"), "utf8")).toBe("private\n");
  });

  test.each(USERS)("as %s, init and serve review a pull request", async (_, uid) => {
    const options = newAccount(uid, { HOOK_SECRET, FORGE_TOKEN: gitea.botToken });
    const { cwd } = options;
    const bulkhead = async (...args) => (await promisify(execFile)("bulkhead", args, options)).stdout;

    await bulkhead("init");
    const file = join(cwd, "bulkhead.yaml");
    const config = parseDocument(readFileSync(file, "utf8").replace("&forge github", "&forge gitea"));
    const [hooks, web] = [`127.0.0.1:${await freePort()}`, `127.0.0.1:${await freePort()}`];
    config.set("listen", hooks);
    config.set("console", web);
    config.setIn(["agents", "reviewer", "model", "url"], model.url);
    config.setIn(["triggers", "pr-review", "preset", "pull_request", "url"], gitea.url);
    config.setIn(["triggers", "pr-review", "preset", "pull_request", "repo"], "alice/app");
    writeFileSync(file, config.toString());

    const host = spawn("bulkhead", ["serve", "--json"], options);
    onTestFinished(() => void host.kill("SIGKILL"));
    const exited = once(host, "close");
    const printed = { stdout: "", stderr: "" };
    for (const stream of ["stdout", "stderr"]) host[stream].on("data", (chunk) => (printed[stream] += chunk));
    const logged = (event) =>
      until(() => {
        if (host.exitCode !== null) throw new Error(`serve exited: ${printed.stdout}${printed.stderr}`);
        return printed.stdout.includes(`"event":"${event}"`);
      }, `serve to log ${event}`);
    await logged("listening");

    const hook = await gitea.addHook(`http://${hooks}/hooks/pr-review`, HOOK_SECRET);
    onTestFinished(() => gitea.api("DELETE", `${REPO}/hooks/${hook}`));
    const post = `curl -sS -H "Authorization: token $FORGE_TOKEN" -H 'Content-Type: application/json' ${gitea.url}/api/v1${REPO}/pulls/$BULKHEAD_PR`;
    script = shellSteps(
      [
        `${post}/merge -d '{"Do":"merge"}'; perl -e 1`,
        `${post}/reviews -d "{\\"event\\":\\"COMMENT\\",\\"commit_id\\":\\"$BULKHEAD_SHA\\",\\"body\\":\\"Saw $(git diff --name-only bulkhead/base...HEAD)\\"}"`,
      ],
      "Reviewed.",
    );
    const { number } = await gitea.openPullRequest(`${name}-${uid}`, { "greet.js": "for (;;);\n" });
    await logged("ended");

    expect(JSON.parse(await bulkhead("turns", "--json"))).toMatchObject([
      { status: "succeeded", reply: "Reviewed." },
    ]);
    expect(await gitea.reviews(number)).toEqual(["bot COMMENT: Saw greet.js"]);
    expect((await gitea.api("GET", `${REPO}/pulls/${number}`)).merged).toBe(false);
    expect(printed.stdout).toMatch(/"event":"refusal".*merge.*\n.*"event":"refusal".*perl/);

    const authorization = `Bearer ${(await bulkhead("tokens", "create", "ci")).trim()}`;
    const app = await fetch(`http://${web}/app.js`, { headers: { authorization } });
    expect(await app.text()).toBe(readFileSync(join(installed, "dist/console/app.js"), "utf8"));

    host.kill("SIGTERM");
    expect([await exited, printed.stderr]).toEqual([[0, null], ""]);
  });
});
