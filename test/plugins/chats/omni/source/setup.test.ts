import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { INSTANCE } from "../../../../support/nats.ts";
import { startOmniApi } from "../../../../support/omni-api.ts";
import { CLAUDE, project } from "../../../../support/project.ts";

const omni = { instance: INSTANCE, key: { env: "HOOK_SECRET" } };
const lookup = (request: string) => ({ lookup: { request, pick: "id" } });

test.each([
  ["an instance that is no UUID", { omni: { ...omni, instance: "*" } }, "An instance is a UUID"],
  ["a login in the URL", { omni: { ...omni, nats: "nats://a:b@127.0.0.1" } }, "holds a login"],
  ["a user with no password", { omni: { ...omni, auth: { user: "a" } } }, "Give one login"],
  ["a media folder that holds the config", { omni: { ...omni, media: "." } }, "holds Bulkhead's config"],
  ["a scope value in a built-in one's place", { omni, scope: { chat: { from: "content" } } }, "built into"],
  ["a conversation of its own", { omni, conversation: "all" }, "a conversation already"],
  ["a second source", { omni, webhook: { scheme: "github", secret: omni.key } }, "one source"],
  ["allow.omni with no chat", { allow: { omni: ["speak"] } }, "Only a chat turn"],
  ["a scope value from nowhere", { scope: { a: {} } }, "`from` or `lookup`"],
  ["a lookup that writes", { scope: { a: lookup("POST https://shop.example/c") } }, "A lookup is GET"],
  ["a lookup that needs itself", { scope: { a: lookup("GET https://shop.example/{{a}}") } }, "not known yet"],
  [
    "a looked-up conversation",
    { scope: { a: lookup("GET https://shop.example/c") }, conversation: "{{a}}" },
    "after the turn has its place",
  ],
])("the config refuses %s", async (_, trigger, message) => {
  await expect(project({ triggers: { desk: { agent: "shell", ...trigger } } }).load()).rejects.toThrow(
    message,
  );
});

test("two triggers cannot share a queue, in which each would take the other's messages", async () => {
  const withQueue = (queue: string) =>
    project({
      triggers: { desk: { agent: "shell", omni }, sales: { agent: "shell", omni: { ...omni, queue } } },
    }).load();
  await expect(withQueue("bulkhead-desk")).rejects.toThrow('"desk" uses this queue too');
  expect([...(await withQueue("sales")).config.triggers.keys()]).toEqual(["desk", "sales"]);
});

test("only a chat turn has the omni command, and a run by hand reaches the payload's chat alone", async () => {
  const api = await startOmniApi();
  onTestFinished(() => api.close());
  const desk = {
    agent: "shell",
    omni: { ...omni, api: api.url, key: { env: "KEY" } },
    allow: { commands: ["jq **"] },
  };
  const bulkhead = project({ triggers: { desk, plain: { agent: "shell" } } }, { env: { KEY: api.key } });
  const payload = { instanceId: INSTANCE, chatId: "7" };
  const script =
    "omni say hi >/dev/null; omni send --to 8 --text hi; omni speak hi; omni where --json | jq -r .chat";
  expect((await bulkhead.sh("desk", script, payload)).stdout).toBe("7\n");
  expect(
    (await bulkhead.sh("plain", "(exec -a omni /run/bulkhead/warden say hi)", payload)).refusals,
  ).toMatchObject([{ action: "exec" }]);
  expect(api.sent).toMatchObject([{ to: "7", text: "hi" }]);
});

test("the starter passes check, and what is exported from it passes lint", async () => {
  const bulkhead = project("");
  rmSync(bulkhead.file);
  expect((await bulkhead.cli(["init", "omni-chat"])).code).toBe(0);
  const starter = readFileSync(bulkhead.file, "utf8");
  bulkhead.configure(
    starter
      .replace("runtime: claude", `runtime: claude\n    binary: ${CLAUDE}`)
      .replace("# omni: [", "omni: ["),
  );
  expect(await bulkhead.json("check", "--no-secrets")).toMatchObject({
    triggers: [{ starts: "for each chat message from Omni" }],
    warnings: [{ path: "triggers.chat.omni.instance" }],
  });

  const settings = ".claude/settings.local.json";
  expect((await bulkhead.json("omni", "export", "chat")).files).toEqual([settings, "AGENTS.md"]);
  expect(readFileSync(join(bulkhead.dir, settings), "utf8")).toContain("Bash(omni speak *)");
  expect((await bulkhead.cli(["omni", "export"])).code).toBe(2);
  expect((await bulkhead.cli(["omni", "lint", settings])).code).toBe(0);
  bulkhead.write("bad.json", JSON.stringify({ permissions: { allow: ["Bash(omni turns list --agent *)"] } }));
  expect(await bulkhead.cli(["omni", "lint", "bad.json"])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("bad.json:1: leak:"),
  });
});
