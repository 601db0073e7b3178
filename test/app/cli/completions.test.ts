import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { allCommands } from "../../../src/app/cli/program.ts";
import { CLI, project } from "../../support/project.ts";

test("bash completes commands, options, choices and the config's own plain names, and runs nothing from it", async () => {
  const secrets = { S: { command: ["touch", "ran"] } };
  const made = project(
    { triggers: { review: { agent: "shell", secrets }, "$(touch ran)": {} } },
    {
      files: {
        "bin/bulkhead": `#!/bin/sh\nexec node ${CLI} "$@"\n`,
        "other.yaml": "triggers: { elsewhere: {} }",
      },
    },
  );
  made.write("script", (await made.cli(["completions", "bash"])).stdout);
  const complete = (line: string) => {
    const script = `. ./script; COMP_WORDS=(bulkhead "$@"); COMP_CWORD=$#; _bulkhead; echo "\${COMPREPLY[*]}"`;
    const env = { PATH: `${made.dir}/bin:${made.env.PATH}` };
    return execFileSync("bash", ["--norc", "-c", script, "-", ...line.split(" ")], {
      cwd: made.dir,
      env,
      encoding: "utf8",
    }).trim();
  };
  const wanted = {
    "": (await allCommands()).map(([name]) => name).join(" "),
    "run --d": "--dry-run",
    "run ": "review",
    "run --config other.yaml ": "elsewhere",
    "run review -- ": "",
    "turns c": "cancel",
    "turns cancel --j": "--json",
    "turns --status ref": "refused",
    "completions z": "zsh",
  };
  expect(Object.fromEntries(Object.keys(wanted).map((line) => [line, complete(line)]))).toEqual(wanted);
  expect(existsSync(`${made.dir}/ran`)).toBe(false);
});

test.for([
  ["zsh", `'--prompt:in place of the trigger'\\''s prompt'`],
  ["fish", `-n '__bulkhead_at bulkhead run' -l prompt -d 'in place of the trigger\\'s prompt' -x`],
])("the %s script describes each option, in that shell's quoting", async ([shell, line]) => {
  expect((await project("").cli(["completions", shell!])).stdout).toContain(line);
});
