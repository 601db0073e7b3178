// A share's path can change while the host runs. What is mounted must be what was checked.
import { mkdirSync, readdirSync, renameSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { PLUGINS } from "../../../../src/plugins/index.ts";
import { team } from "./support.ts";

function relink(path: string, target: string) {
  renameSync(path, `${path}.old`);
  symlinkSync(target, path);
}

test.for([
  ["after the gate", "after the gate had checked it"],
  ["just before the mount", "was replaced"],
] as const)("a share that becomes a link %s starts no turn", async ([moment, cause]) => {
  const swap = { name: "swap", part: async () => void relink(notes, "private") };
  const plugins = moment === "after the gate" ? [swap, ...PLUGINS] : [...PLUGINS, swap];
  const { made, notes, sh } = team({}, { files: { "private/doc": "" }, plugins });
  expect((await sh("a", ": > new")).turn.reason).toContain(cause);
  expect(readdirSync(join(made.dir, "private"))).toEqual(["doc"]);
});

function withTwo(path: string) {
  const config = { shares: { notes: { path: "./notes" }, other: { path } } };
  const allow = { shares: { notes: "write", other: "read" } };
  return team({ allow, config }, { files: { "other/doc": "", "next/doc": "next", "notes/sub/doc": "" } });
}

test.for([
  ["/etc", "the host's own state"],
  [".bulkhead", "the data folder"],
  ["notes/sub", "which agents can write to"],
] as const)("a read-only share that has become a link to %s starts no turn", async ([target, cause]) => {
  const { made, sh } = withTwo("./other");
  await made.host();
  relink(join(made.dir, "other"), target);
  expect(await sh("a", "echo ran")).toMatchObject({
    stdout: "",
    turn: { reason: expect.stringContaining(cause) },
  });
});

test("the owner can turn a share's link to another folder between turns", async () => {
  const { made, ok } = withTwo("./other");
  await made.host();
  relink(join(made.dir, "other"), "next");
  expect((await ok("a", "cat /shares/other/doc")).stdout).toBe("next");
});

test("a share whose links pass through a writable share is refused", async () => {
  const { made, notes } = withTwo("./way");
  symlinkSync("notes/hop", join(made.dir, "way"));
  symlinkSync("../other", join(notes, "hop"));
  await expect(made.load()).rejects.toThrow("which agents can write to");
});

test("an `own` subfolder that is a link starts no turn", async () => {
  const { notes, sh } = team({ allow: { shares: { notes: "own" } } });
  mkdirSync(join(notes, "b"));
  symlinkSync("b", join(notes, "a"));
  expect((await sh("a", ": > new")).turn.reason).toContain("is a link");
  expect(readdirSync(join(notes, "b"))).toEqual([]);
});
