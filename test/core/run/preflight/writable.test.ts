import { chmodSync, existsSync, mkdirSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { protectedPaths } from "../../../../src/config/protected.ts";
import { observeWritable } from "../../../../src/core/run/preflight/writable.ts";
import { installPath } from "../../../../src/lib/install.ts";
import { approve, nextRequest } from "../../../support/exo.ts";
import { project, SHELL_AGENT } from "../../../support/project.ts";

function setUp(gate = "refuse") {
  const bulkhead = project(
    {
      agents: {
        shell: { ...SHELL_AGENT, gate, instructions: "./links/current.md" },
        other: { runtime: "command", command: ["./bin/agent"] },
      },
      shares: { notes: { path: "./notes" } },
      triggers: {
        job: {
          agent: "shell",
          allow: { shares: { notes: "write" } },
          secrets: { A: { file: "./keys/a" }, B: { command: ["./vault/print"] } },
        },
      },
    },
    {
      files: {
        "texts/one.md": "",
        "bin/agent": "#!/bin/sh\n",
        "keys/a": "made-up-token-0123456789",
        "vault/print": "#!/bin/sh\necho made-up-token-9876543210\n",
      },
    },
  );
  for (const folder of ["links", "notes"]) mkdirSync(join(bulkhead.dir, folder));
  chmodSync(join(bulkhead.dir, "notes"), 0o777);
  chmodSync(join(bulkhead.dir, "texts"), 0o777);
  symlinkSync("../texts/one.md", join(bulkhead.dir, "links/current.md"));
  return bulkhead;
}

test.each([
  [".", "the config"],
  ["texts", "the instructions"],
  ["links", "the instructions"],
  ["keys", "a secret file"],
  ["vault", "a program that prints a secret"],
  ["bin", 'a program of "other"'],
  [".bulkhead/inside", "the data folder"],
  [installPath("dist"), "Bulkhead's own install"],
  ["notes", undefined],
  ["texts-2", undefined],
])("writing %s could change %s", async (folder, what) => {
  const bulkhead = setUp();
  const { config } = await bulkhead.load();
  const path = folder.startsWith("/") ? folder : join(bulkhead.dir, folder);
  const found = observeWritable([path], protectedPaths(config)).capabilities.map(({ detail }) => detail);
  expect(found).toEqual(what ? [expect.stringContaining(what)] : []);
});

async function withWritableNotes(gate?: string) {
  const bulkhead = setUp(gate);
  const notes = join(bulkhead.dir, "notes");
  await bulkhead.host();
  const relink = () => (rmSync(notes, { recursive: true }), symlinkSync("texts", notes));
  const write = () => bulkhead.run("job", { prompt: "echo hi > /shares/notes/new" });
  return {
    bulkhead,
    relink,
    write,
    wrote: (folder: string) => existsSync(join(bulkhead.dir, folder, "new")),
  };
}

test("an ordinary writable folder passes, until it becomes a link to the instructions", async () => {
  const { relink, write, wrote } = await withWritableNotes();
  await write();
  expect(wrote("notes")).toBe(true);
  relink();
  expect((await write()).turn).toMatchObject({
    status: "refused",
    reason: expect.stringMatching(/^read_write_mount/),
  });
  expect(wrote("texts")).toBe(false);
});

test("with `gate: ask`, a person can grant that turn", async () => {
  const { bulkhead, relink, write, wrote } = await withWritableNotes("ask");
  relink();
  const running = write();
  const request = await nextRequest(bulkhead);
  expect(Object.values(request.details.observed.programs)).toEqual([expect.stringMatching(/^sha256:/)]);
  expect(wrote("texts")).toBe(false);
  await approve(bulkhead, request);
  await running;
  expect(wrote("texts")).toBe(true);
});
