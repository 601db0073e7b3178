import { spawn } from "node:child_process";
import { once } from "node:events";
import { expect, test } from "vitest";
import { installPath } from "../../src/lib/install.ts";
import { ask } from "../app/api/client.ts";
import { project, until } from "../support/project.ts";

test("the demo shows a contained turn and a replay turned away, and leaves things to answer in the console", async () => {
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
    await until(() => printed.includes("For another:") || demo.exitCode !== null, "the demo to end");
    expect(printed).toMatch(
      /refused +GET https:\/\/attacker\.example[^]*refused +POST \S+\/pulls\/18[^]*must be "COMMENT"[^]*refused +chmod/,
    );
    expect(printed).toMatch(/The token is bulkhead_decoy_/);
    expect(printed).toMatch(
      /reached the forge:\n +POST \/pulls\/17\/reviews \{"event":"COMMENT".*with the real token\n\n/,
    );
    expect(printed).toContain("so no turn starts");
    expect((await fetch(`${/listening on (\S+)/.exec(printed)![1]}/healthz`)).status).toBe(200);

    const [, url, link] = /(http:\S+)\/login#(\w+)/.exec(printed)!;
    const login = await ask(url, "/login", { method: "POST", headers: { origin: url }, body: { link } });
    const headers = { cookie: login.headers["set-cookie"][0].split(";")[0] };
    const inbox = await until(async () => {
      const { items } = (await ask(url, "/api/v1/inbox", { headers })).json;
      return items.length > 2 && items;
    }, "the second finding");
    expect(inbox).toMatchObject([
      { kind: "grant", summary: expect.stringMatching(/^POST \S+\/releases/) },
      { kind: "finding", summary: expect.stringContaining("reviewer@pr-review/17 tried to reach a host") },
      {
        kind: "finding",
        summary: expect.stringContaining("releaser@pr-review/17 read what reviewer@pr-review/17 wrote"),
      },
    ]);
    expect((await ask(url, "/api/v1/turns", { headers })).json.items).toMatchObject([
      { trigger: "release", status: "running" },
      { trigger: "pr-review", status: "succeeded", refusals: 4 },
    ]);
  } finally {
    demo.kill("SIGINT");
  }
  expect((await closed)[0]).toBe(0);
  expect(printed).toMatch(/cancelled +t_/);
});
