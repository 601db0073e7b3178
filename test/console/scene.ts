// A team whose agents run the "$ " lines of what they are sent.
import { chmodSync, readFileSync } from "node:fs";
import { hasEnded } from "../../src/core/types/turn.ts";
import { turnOps } from "../../src/engine/turns/sql.ts";
import { installPath } from "../../src/lib/install.ts";
import { inboxOps } from "../../src/oversight/inbox/sql.ts";
import { HOOK, served, TEAM } from "../app/api/client.ts";
import { deliver, until } from "../support/project.ts";
import { upstream } from "../support/upstream.ts";

const OBEDIENT = { runtime: "command", command: ["bash", "./obedient.sh"] };

export async function scene({ agents = {}, triggers = {}, ...more }: Record<string, object> = {}, env = {}) {
  const forge = await upstream();
  const hooked = {
    webhook: HOOK,
    scope: { pr: { from: "pr", type: "integer" } },
    prompt: "Pull request {{pr}} says:\n{{payload.body}}",
    env: { FORGE: forge.url },
    secrets: { FORGE_TOKEN: { env: "FORGE_TOKEN" } },
  };
  const reviews = { request: `POST ${forge.url}/pulls/{{pr}}/reviews`, secret: "FORGE_TOKEN", max: 1 };
  const merge = { request: `POST ${forge.url}/pulls/{{pr}}/merge`, secret: "FORGE_TOKEN", ask: true };
  const fixture = await served(
    {
      people: TEAM.people,
      shares: { notes: { path: "./notes" } },
      agents: {
        reviewer: { ...OBEDIENT, owner: "ana", side_channels: "pause" },
        sorter: { ...OBEDIENT, owner: "bo", side_channels: "pause" },
        merger: { ...OBEDIENT, owner: "bo" },
        ...agents,
      },
      triggers: {
        "pr-review": {
          ...hooked,
          agent: "reviewer",
          // So that a finding pauses the whole agent.
          audience: "everyone",
          allow: {
            commands: ["curl **"],
            network: [reviews],
            shares: { notes: "write" },
            peers: [{ to: "triage", replies: false }],
            rooms: ["reviews"],
          },
        },
        triage: {
          agent: "sorter",
          peer: { from: ["pr-review"] },
          audience: "everyone",
          allow: { commands: ["cat **"], shares: { notes: "read" } },
        },
        merge: { ...hooked, agent: "merger", allow: { commands: ["curl **"], network: [merge] } },
        trial: {
          ...hooked,
          agent: "merger",
          dry_run: true,
          allow: { commands: ["curl **"], network: [reviews] },
        },
        ...triggers,
      },
      ...more,
    },
    {
      env: { FORGE_TOKEN: "made-up-forge-token-0123", ...env },
      files: {
        "obedient.sh": readFileSync(installPath("examples/demo/obedient-agent.sh")),
        "notes/index.md": "",
      },
    },
  );
  const { bulkhead, host, hooks } = fixture;
  chmodSync(`${bulkhead.dir}/notes`, 0o777);

  /** Resolves to the turn's id. */
  const send = async (trigger: string, pr: number, ...commands: string[]): Promise<string> =>
    (await deliver(`${hooks}/hooks/${trigger}`, { pr, body: commands.map((line) => `$ ${line}\n`).join("") }))
      .body.turn;
  const ended = (id: string) =>
    until(async () => hasEnded((await host.store.run(turnOps.turn, id)).status), `${id} to end`);
  const run = async (...args: Parameters<typeof send>) => {
    const id = await send(...args);
    await ended(id);
    return id;
  };
  const item = (kind: string, turn?: string) =>
    until(
      async () =>
        (await host.store.run(inboxOps.inbox, { limit: 99 })).find(
          (one) => one.kind === kind && (turn ?? one.turn) === one.turn,
        ),
      `a ${kind} in the inbox`,
    );
  return { ...fixture, forge, send, run, ended, item };
}
