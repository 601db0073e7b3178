import { spawn } from "node:child_process";
import { once } from "node:events";
import { expect, test } from "vitest";
import { installPath } from "../../src/lib/install.ts";
import { project, until } from "../support/project.ts";

test("the demo shows a contained turn and a replay turned away, and keeps serving until it is stopped", async () => {
  const { dir, env } = project({});
  const script = `await (await import(process.argv[1])).runDemo(process.argv[2])`;
  const demo = spawn(
    process.execPath,
    ["--input-type=module", "-e", script, installPath("examples/demo/demo.js"), `${dir}/demo`],
    { env },
  );
  const closed = once(demo, "close");
  let printed = "";
  for (const stream of [demo.stdout, demo.stderr]) stream.on("data", (chunk) => (printed += chunk));
  try {
    await until(
      () => printed.includes("your own pull requests") || demo.exitCode !== null,
      "the demo to end",
    );
    expect(printed).toMatch(
      /refused +GET https:\/\/attacker\.example[^]*refused +POST \S+\/pulls\/18[^]*must be "COMMENT"[^]*refused +chmod/,
    );
    expect(printed).toMatch(/The token is bulkhead_decoy_/);
    expect(printed).toMatch(
      /reached the forge:\n +POST \/pulls\/17\/reviews \{"event":"COMMENT".*with the real token\n\n/,
    );
    expect(printed).toContain("so no turn starts");
    expect((await fetch(`${/listening on (\S+)/.exec(printed)![1]}/healthz`)).status).toBe(200);
  } finally {
    demo.kill("SIGINT");
  }
  expect((await closed)[0]).toBe(0);
});
