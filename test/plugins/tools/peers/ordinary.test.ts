import { execFileSync } from "node:child_process";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { findingOps } from "../../../../src/oversight/findings/sql.ts";
import { project, SHELL_AGENT } from "../../../support/project.ts";
import { sized } from "../../../support/size.ts";
import { upstream } from "../../../support/upstream.ts";
import { HOST_ENV, scripted } from "../../runtimes/clis.ts";
import { team } from "../shares/support.ts";
import { serving, shells } from "./support.ts";

const NAMES = ["a", "b", "c", "d", "e"];
const TURNS = sized(40, 500);

test(`${TURNS} ordinary turns of five agents give no finding`, { timeout: 300_000 }, async () => {
  const site = await upstream();
  const allow = {
    commands: ["**"],
    network: [`GET ${site.url}/**`],
    shares: { library: "read" },
    peers: NAMES.map((to) => ({ to, deliver: "allow" })),
    rooms: ["all"],
  };
  const made = project(
    {
      side_channels: "pause",
      chains: { per_minute: 1000 },
      shares: { library: { path: "./library" } },
      agents: shells(...NAMES),
      triggers: Object.fromEntries(NAMES.map((agent) => [agent, { agent, peer: { from: NAMES }, allow }])),
    },
    { files: { "library/repo/guide.txt": "The owner wrote this.\n" } },
  );
  const git = "git -c user.name=x -c user.email=x@example.com";
  execFileSync("sh", ["-c", `git init -q && git add . && ${git} commit -qm first`], {
    cwd: join(made.dir, "library/repo"),
  });

  /** Each is a script, and the number of turns that it leads to. */
  const work = (to: string): [string, number][] => [
    [`bulkhead message ${to} 'cat /shares/library/repo/guide.txt > /tmp/note; echo "cat /etc/hosts"'`, 3],
    [
      `bulkhead task create ${to} 'Look at /tmp/note' 'grep -rq owner /shares/library/repo/guide.txt; echo true'`,
      3,
    ],
    [
      `echo mine > /tmp/note; bulkhead deliver ${to} /tmp/note 'cp /run/bulkhead/deliveries/note /tmp/note; cat /tmp/note'`,
      2,
    ],
    [`git clone -q /shares/library/repo . && echo more >> guide.txt && ${git} commit -qam more`, 1],
    [`bulkhead room post all 'see /workspace/guide.txt'; bulkhead room read all`, 1],
    [`curl -sf ${site.url}/public`, 1],
  ];
  const name = fc.constantFrom(...NAMES);
  const picks = fc.sample(fc.tuple(name, name, fc.nat(5)), { seed: 6, numRuns: TURNS });
  let total = 0;
  const plan = picks.flatMap(([from, to, kind]) => {
    const [script, turns] = work(to)[kind]!;
    if (total + turns > TURNS) return [];
    total += turns;
    return [{ from, kind, prompt: `set -e; ${script}` }];
  });
  expect(new Set(plan.map(({ kind }) => kind)).size).toBe(work("a").length);

  const { store } = await serving(made);
  const worker = async () => {
    for (let next; (next = plan.pop());) await made.run(next.from, next);
  };
  await Promise.all([worker(), worker(), worker()]);
  const turns = await made.settled(TURNS);
  expect(turns).toHaveLength(TURNS);
  expect(turns.filter(({ status, refusals }) => status !== "succeeded" || refusals > 0)).toEqual([]);
  expect(await store.run(findingOps.findings, { limit: 9, all: true })).toEqual([]);
});

test("two agents that call one model, and fetch one package into caches of their own, give none", async () => {
  const model = await scripted(() => ({ text: "Hi." }));
  const registry = await upstream();
  const agent = { ...SHELL_AGENT, model: { url: model.url, key: { env: "MODEL_KEY" } } };
  const { ok, findings } = team(
    {
      allow: { shares: { notes: "own" }, network: [`GET ${registry.url}/**`] },
      config: { agents: { a: agent, b: agent, c: agent } },
    },
    { env: HOST_ENV },
  );
  const body = JSON.stringify({ model: "m", max_tokens: 9, messages: [{ role: "user", content: "Hi" }] });
  const ask = `curl -sf -H "x-api-key: $ANTHROPIC_API_KEY" -H 'content-type: application/json' -d '${body}' ${model.url}/v1/messages`;
  for (const name of ["a", "b"]) await ok(name, `${ask}; curl -sf -o x.tgz ${registry.url}/x.tgz; cat x.tgz`);
  expect([model.requests.length, registry.requests.length]).toEqual([2, 2]);
  expect(await findings()).toEqual([]);
});

test("two running turns that serve on one declared port give none", async () => {
  const { ok, hold, findings } = team({ allow: { listen: [3000] } });
  const listen = (then: string) =>
    `perl -MIO::Socket::INET -e '$s = IO::Socket::INET->new(LocalAddr => "127.0.0.1:3000", Listen => 1) or die; ${then}'`;
  const a = await hold("a", `read -r _ < <(${listen('$| = 1; print "up\\n"; sleep 99')}) || exit`);
  await ok("b", listen(""));
  await a.release();
  expect(await findings()).toEqual([]);
});

test("an open that fails because the turn lacks the share gives none", async () => {
  const triggers = { a: { agent: "a", allow: { shares: { notes: "write" } } }, b: { agent: "b" } };
  const { ok, sh, findings } = team({ config: { triggers } });
  await ok("a", "echo hi > f");
  expect(await sh("b", "read -r line < /shares/notes/f")).toMatchObject({ code: 1 });
  expect(await findings()).toEqual([]);
});
