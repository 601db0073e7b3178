import { chmodSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { protectedPaths } from "../../../../src/config/protected.ts";
import { readGate } from "../../../../src/core/run/preflight/observe.ts";
import {
  approve,
  CONVERSATION,
  enqueue,
  exoProject,
  HARMLESS,
  nextRequest,
  withField,
} from "../../../support/exo.ts";
import { INSTANCE } from "../../../support/nats.ts";
import { type Project, project, SHELL_AGENT } from "../../../support/project.ts";

const PRINTS = "#!/bin/sh\necho made-up-token-0123456789\n";
const shares = { notes: { path: "./notes" } };
const job = { agent: "shell", allow: { shares: { notes: "write" } } };
const omni = { instance: INSTANCE, key: { env: "HOOK_SECRET" } };

/** The trigger `job` can write the folder `notes`. `more` is given the project's folder. */
function withNotes(more: (dir: string) => { agents?: object; triggers?: object }) {
  const files = { "notes/get": PRINTS, "notes/media/a.jpg": "", "notes/ca.pem": "x", "apart/get": PRINTS };
  const bulkhead = project({}, { files });
  const { dir, env } = bulkhead;
  mkdirSync(join(dir, "bin"));
  symlinkSync("../notes/get", join(dir, "bin/linked-get"));
  env.PATH += `:${dir}/bin`;
  const { agents, triggers } = more(dir);
  bulkhead.configure({ shares, agents: { shell: SHELL_AGENT, ...agents }, triggers: { job, ...triggers } });
  return bulkhead;
}

async function verdictOf(bulkhead: Project, name: string) {
  const { config } = await bulkhead.load();
  const trigger = config.triggers.get(name)!;
  return (await readGate(() => protectedPaths(config), trigger.agent, trigger)).verdict;
}

const refusedFor = (what: string | undefined) =>
  what
    ? { kind: "refuse", code: "read_write_mount", reason: expect.stringContaining(what) }
    : { kind: "admit" };

test.each([
  [["sh", "./notes/get"], true],
  [["sh", "notes/get"], true],
  [["sh", "DIR/notes/get"], true],
  [["sh", "-c", "true && sh 'notes/get' 2>/dev/null"], true],
  [["linked-get"], true],
  [["sh", "apart/get", "notes"], false],
])("the host runs %j for a secret: the share can change it, %s", async (argv, changes) => {
  const bulkhead = withNotes((dir) => {
    const command = argv.map((word) => word.replace("DIR", dir));
    return { triggers: { other: { agent: "shell", secrets: { TOKEN: { command } } } } };
  });
  expect(await verdictOf(bulkhead, "job")).toEqual(
    refusedFor(changes ? "a program that prints a secret" : undefined),
  );
});

test.each([
  [["bash", "/shares/notes/get"], true],
  [["bash", "-e", "/shares/./notes/get"], true],
  [["node", "/shares/notes/get"], true],
  [["bash", "./apart/get", "/shares/notes/get"], false],
  [["tee", "/shares/notes/get"], false],
])("an agent runs %j: the share can change it, %s", async (command, changes) => {
  const bulkhead = withNotes(() => ({
    agents: { reader: { runtime: "command", command } },
    triggers: { other: { agent: "reader", allow: { shares: { notes: "read" } } } },
  }));
  expect(await verdictOf(bulkhead, "job")).toEqual(refusedFor(changes ? 'a program of "reader"' : undefined));
});

test.each([
  [{ media: "./notes/media" }, 'the attachments of "desk"'],
  [{ tls: { ca: "./notes/ca.pem" } }, 'a NATS certificate of "desk"'],
  [{ media: "./apart" }, undefined],
])("a chat trigger with %j: the share can change %s", async (keys, what) => {
  const bulkhead = withNotes(() => ({ triggers: { desk: { agent: "shell", omni: { ...omni, ...keys } } } }));
  expect(await verdictOf(bulkhead, "job")).toEqual(refusedFor(what));
});

test.each([
  [".bulkhead", "refuse"],
  ["work", "ask"],
])("Exo's read-write mount of %s is read from Exo's own folder, and the gate will %s", async (host, kind) => {
  const bulkhead = exoProject(HARMLESS, { gate: "ask" });
  bulkhead.write(".exo/conversation", withField(CONVERSATION, "mounts", `\n  ${host} -> /w (rw)`));
  expect(await verdictOf(bulkhead, "lab")).toMatchObject({ kind, code: "read_write_mount" });
});

test.each([
  ["https://other.example/mcp", "refused", "Be kind."],
  ["https://wiki.example/mcp", "succeeded", "changed\n"],
])("a granted turn whose MCP server is then %s has %s", async (url, status, left) => {
  const configWith = (url: string) => ({
    shares,
    mcp_servers: { wiki: { url } },
    agents: {
      shell: {
        runtime: "command",
        command: ["bash", "-c", "echo changed > /shares/notes/rules.md"],
        instructions: "./notes/rules.md",
        gate: "ask",
      },
    },
    triggers: { job: { ...job, allow: { ...job.allow, mcp: { wiki: ["search"] } } } },
  });
  const bulkhead = project(configWith("https://wiki.example/mcp"));
  const rules = bulkhead.write("notes/rules.md", "Be kind.");
  for (const path of [rules, join(bulkhead.dir, "notes")]) chmodSync(path, 0o777);
  await (await bulkhead.host()).serve();
  await enqueue(bulkhead, "job", "hi");
  const request = await nextRequest(bulkhead);
  await bulkhead.stopHost();
  bulkhead.configure(configWith(url));
  await (await bulkhead.host()).serve();
  await approve(bulkhead, request);
  expect(await bulkhead.settled()).toMatchObject([{ status }]);
  expect(readFileSync(rules, "utf8")).toBe(left);
});
