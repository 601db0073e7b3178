import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { applyConfig } from "../../../src/reload.ts";
import { servingDesk } from "./chats.ts";

test("after a reload, chat messages are filtered by the new config", async () => {
  const { omni, bulkhead, host } = await servingDesk({ trigger: { when: { sender: "ana" } } });
  omni.send({ chat: "1", text: "echo before", sender: "ana" });
  await omni.heard("1", 1);

  const config = parse(readFileSync(bulkhead.file, "utf8"));
  config.triggers.desk.when.sender = "bo";
  bulkhead.configure(config);
  await applyConfig(host, await bulkhead.load());
  omni.send({ chat: "1", text: "echo ignored", sender: "ana" });
  omni.send({ chat: "1", text: "echo after", sender: "bo" });
  await omni.heard("1", 2);
  expect(omni.api.sent.map(({ text }) => text)).toEqual(["before", "after"]);
});
