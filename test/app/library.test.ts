import { execFileSync, spawnSync } from "node:child_process";
import { copyFileSync, mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { writeTypes } from "../../scripts/types.js";
import { installPath } from "../../src/lib/install.ts";
import { project } from "../support/project.ts";

test("the example decides, runs a turn and hears its events, through the package's own name", () => {
  const { data, env } = project("");
  expect(
    execFileSync(process.execPath, [installPath("examples/embed/main.js"), data], { env, encoding: "utf8" }),
  ).toBe(`label ticket 17: allow
label ticket 18: refuse
held: "POST https://tracker.example/tickets/17/labels"
refusal: "DELETE https://tracker.example/tickets/1"
succeeded: "Labelled ticket 17."
`);
});

test("the declarations type the example, and catch a wrong use", { timeout: 180_000 }, () => {
  const made = project("", { files: { "package.json": '{ "type": "module" }' } });
  const installed = join(made.dir, "node_modules/bulkhead");
  mkdirSync(installed, { recursive: true });
  copyFileSync(installPath("package.json"), join(installed, "package.json"));
  symlinkSync(installPath("node_modules"), join(installed, "node_modules"));
  copyFileSync(installPath("examples/embed/main.js"), join(made.dir, "main.ts"));
  made.write(
    "wrong.ts",
    `import type { Host } from "bulkhead";\n(null! as Host).events.on("ended", (turn) => turn.verdict);`,
  );
  made.write(
    "merged.ts",
    `import type { Config, Trigger } from "bulkhead";
    export const fields = (c: Config, t: Trigger) =>
      [c.mcpServers, c.people, c.audit, t.webhook?.windowMs, t.omni?.api, t.shares, t.agent.exo, t.rules.mcp];`,
  );
  const tsc = (...args: string[]) =>
    spawnSync(process.execPath, [installPath("node_modules/typescript/bin/tsc"), ...args], {
      cwd: made.dir,
      encoding: "utf8",
    }).stdout;

  writeTypes(join(installed, "dist/types"));
  const options = "--noEmit --strict --skipLibCheck --module nodenext --lib es2023 --types node --typeRoots";
  expect(
    tsc(...options.split(" "), installPath("node_modules/@types"), "main.ts", "merged.ts", "wrong.ts"),
  ).toMatch(/^wrong.ts.*'verdict' does not exist on type 'Turn'.\n$/);
});
