// How a fresh clone gets its packages and programs.
import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { isInstalled } from "../../scripts/setup.js";
import { installPath } from "../../src/lib/install.ts";

const lockfileOf = (folder: string) => readFileSync(installPath(folder, "package-lock.json"), "utf8");

function scratch() {
  const folder = mkdtempSync(join(tmpdir(), "bulkhead-setup-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}

test.each([".", "test/agents"])("`npm ci` accepts the lockfile in %s, which names no registry", (folder) => {
  const copy = scratch();
  for (const name of ["package.json", "package-lock.json"])
    writeFileSync(join(copy, name), readFileSync(installPath(folder, name)));
  const flags = ["--dry-run", "--offline", "--ignore-scripts", "--no-audit", "--cache", join(copy, "cache")];
  const { status, stderr } = spawnSync("npm", ["ci", ...flags], {
    cwd: copy,
    env: { PATH: process.env.PATH, HOME: copy },
    encoding: "utf8",
  });
  expect(status, stderr).toBe(0);
  expect(lockfileOf(folder)).not.toContain('"resolved"');
});

test.each(["@anthropic-ai/claude-code", "@openai/codex", "opencode-ai"])(
  "%s is locked for the tests, and no install of Bulkhead fetches it",
  (name) => {
    expect(lockfileOf("test/agents")).toContain(`"node_modules/${name}"`);
    expect(lockfileOf(".")).not.toContain(`"node_modules/${name}"`);
  },
);

const [one, two] = [{ version: "1.0.0" }, { version: "2.0.0" }];
test.each([
  ["nothing is installed", undefined, false],
  ["a package is missing", { native: one }, false],
  ["a package has another version", { needed: two }, false],
  ["an optional package has another version", { needed: one, native: two }, false],
  ["only an optional package is missing", { needed: one }, true],
  ["a further package is there", { needed: one, native: one, further: two }, true],
])("set-up knows whether to install when %s", (_, packages, isDone) => {
  const folder = scratch();
  const locked = { "": one, needed: one, native: { version: "1.0.0", optional: true } };
  writeFileSync(join(folder, "package-lock.json"), JSON.stringify({ packages: locked }));
  mkdirSync(join(folder, "node_modules"));
  if (packages) writeFileSync(join(folder, "node_modules/.package-lock.json"), JSON.stringify({ packages }));
  expect(isInstalled(folder)).toBe(isDone);
});

test("without apt, set-up names the missing programs and stops", () => {
  const script = 'await (await import("./scripts/setup.js")).ensurePrograms(["bwrap", "make"])';
  const { status, stderr } = spawnSync(process.execPath, ["--input-type=module", "-e", script], {
    cwd: installPath(),
    env: { PATH: scratch() },
    encoding: "utf8",
  });
  expect(stderr).toBe(
    "bulkhead: These programs are missing: bwrap, make. Install them, then run this again.\n",
  );
  expect(status).toBe(1);
});
