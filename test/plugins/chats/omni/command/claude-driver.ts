// Bundled and run inside a sandbox with no network: the real Claude Code tries each command in argv.
import { execFile } from "node:child_process";
import { shellSteps, startScriptedModel } from "../../../../support/scripted-model.ts";

void startScriptedModel(shellSteps(process.argv.slice(2))).then((model) => {
  const env = {
    PATH: "/test/bin:/usr/bin:/bin",
    HOME: "/tmp",
    OMNI_CHAT: "1001",
    ANTHROPIC_BASE_URL: model.url,
    ANTHROPIC_API_KEY: "made-up",
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
  };
  const args = ["-p", "Answer.", "--output-format", "json"];
  const claude = execFile("/claude", args, { env, cwd: "/test/agent" }, (error, stdout, stderr) => {
    process.stdout.write(stdout);
    process.stderr.write(stderr);
    process.exitCode = error ? 1 : 0;
    void model.close();
  });
  claude.stdin?.end();
});
