import { expect, test } from "vitest";
import { natsServer, omniOn } from "../../support/nats.ts";
import { project, until } from "../../support/project.ts";

test("beside the real chat trigger, a dry one sends nothing and leaves Omni's turn to it", async () => {
  const omni = await omniOn((await natsServer()).url);
  const triggers = {
    trial: { agent: "shell", omni: omni.block(), dry_run: true, env: { WHO: "trial" } },
    desk: { agent: "shell", omni: omni.block(), env: { WHO: "desk" } },
  };
  const made = project({ triggers }, { env: omni.env });
  await (await made.host()).serve();
  const sent = [
    'echo "reply of $WHO"',
    'omni done --text "said by $WHO"; echo unsent',
    "[ $WHO = desk ] && echo fine",
  ].map((text) => omni.send({ chat: "7", text }));
  const turns = await made.settled(6);
  await omni.heard("7", 3);
  await until(() => sent.every(({ turn }) => turn.status === "done"), "the closes");
  expect(omni.api.sent.map(({ text }) => text)).toEqual(["reply of desk", "said by desk", "fine"]);

  const dry = turns.filter(({ trigger }) => trigger === "trial");
  const records = await Promise.all(dry.map(({ id }) => made.recordOf(id)));
  expect(records.map(({ entries }) => entries.filter(({ kind }) => kind === "held"))).toMatchObject([
    [{ summary: "The reply", data: { letter: { text: "reply of trial" } } }],
    [{ summary: "omni done --text 'said by trial'" }],
    [{ summary: "The apology" }],
  ]);
  expect(dry.map(({ origin }) => origin.omni_turn)).toEqual([null, null, null]);
  expect((await made.cli(["audit", "verify"])).code).toBe(0);
});
