import { expect, test } from "vitest";
import { desk } from "../../plugins/chats/omni/source/chats.ts";

test("another trigger's secret is an ordinary word in a chat's messages, replies and address", async () => {
  const { omni, bulkhead } = await desk({ env: { DB: "postgres", PIN: "999990" } });
  bulkhead.configure({
    triggers: {
      desk: { agent: "shell", omni: omni.block() },
      db: { agent: "shell", secrets: { DB: { env: "DB" }, PIN: { env: "PIN" } } },
    },
  });
  await (await bulkhead.host()).serve();
  const chat = "5511999990000@s.whatsapp.net";
  for (const text of [
    "omni say postgres:15",
    "echo postgres:16",
    '[[ $(omni history) == *"gres:15"* ]] && echo read',
  ])
    omni.send({ chat, text });

  expect(await omni.heard(chat, 3)).toEqual(["postgres:15", "postgres:16", "read"]);
  await bulkhead.settled(3);
  expect(bulkhead.dataBytes()).not.toMatch(/postgres:1[56]/);
});
