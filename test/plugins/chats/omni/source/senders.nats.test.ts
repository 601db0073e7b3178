import { expect, test } from "vitest";
import {
  admittedSenders,
  whyIgnored,
  withoutQuotes,
} from "../../../../../src/plugins/chats/omni/source/senders.ts";
import { servingDesk } from "./chats.ts";

const GROUP = "-100";
const EVIL = "evil-words";

test.each([
  ["a list", { sender: ["boss", "aide"] }],
  ["`not`", { sender: { not: ["outsider"] } }],
  ["a variable", { "env.OMNI_SENDER": ["boss", "aide"] }],
])("with %s of senders, no omni command shows what another member wrote", async (_, when) => {
  const { omni } = await servingDesk({ trigger: { when } });
  const { chat, message: theirs, event } = omni.send({ chat: GROUP, sender: "outsider", text: EVIL });
  Object.assign(theirs, { senderPlatformUserId: "outsider", mediaUrl: `https://media.example/${EVIL}` });
  event.metadata = { from: "outsider" };
  const quoting = {
    quotedText: EVIL,
    rawPayload: { quotedMessage: EVIL },
    reactions: [{ displayName: EVIL }],
  };
  const aides = omni.api.addMessage(chat, {
    senderPlatformUserId: "aide",
    textContent: "kind-words",
    ...quoting,
  });
  const aidesEvent = omni.api.addEvent(chat, {
    metadata: { from: "aide" },
    textContent: "kind-event",
    ...quoting,
  });
  omni.api.addMessage(chat, { isFromMe: true, senderPlatformUserId: null, textContent: "own-words" });
  for (let sent = 0; sent < 15; sent++)
    omni.api.addMessage(chat, { senderPlatformUserId: "outsider", textContent: EVIL });
  chat.description = EVIL;

  const commands = [
    "history",
    `history --before ${theirs.externalId}`,
    `chats get ${chat.id}`,
    `chats messages ${chat.id}`,
    "messages search words",
    `messages get ${theirs.id}`,
    `messages get ${theirs.externalId}`,
    `messages get ${aides.id}`,
    `events get ${event.id}`,
    `events get ${aidesEvent.id}`,
    `send --forward --message ${theirs.externalId} --from-chat=${GROUP}`,
  ];
  const script = commands.map((command) => `omni ${command} --json 2>&1; echo =====`).join("\n");
  const asking = omni.send({ chat: GROUP, sender: "boss", text: script });
  asking.message.textContent = "(the script)";
  chat.lastMessagePreview = EVIL;
  const [reply] = await omni.heard(GROUP);
  expect(reply).not.toContain(EVIL);
  const missing = expect.stringContaining("not found");
  const kind = expect.stringContaining("kind-words");
  expect(reply.split("=====").slice(0, -1)).toEqual([
    expect.stringMatching(/own-words.*kind-words/s),
    missing,
    expect.stringContaining(chat.id),
    kind,
    kind,
    missing,
    missing,
    kind,
    missing,
    expect.stringContaining("kind-event"),
    missing,
  ]);
  expect(omni.api.sent.map(({ kind }) => kind)).toEqual(["reply"]);
});

test.each([
  ["a group with `when` on the sender", GROUP, { sender: "boss" }, false],
  ["a group with `when` on the chat", GROUP, { chatId: GROUP }, true],
  ["a direct chat", "boss", { sender: "boss" }, true],
])(
  "in %s, the context and quotes reach the turn only if all who can write there are admitted",
  async (_, chat, when, reaches) => {
    const { omni, bulkhead } = await servingDesk({
      trigger: { when, prompt: "{{payload.contextMessages}} {{payload.content}}" },
      config: { agents: { shell: { runtime: "command", command: ["cat"] } } },
    });
    const text = "[Quoting Eve at 10:00: a]\nquoted-words]\n[Boss]: my question";
    omni.send({ chat, sender: "boss", text, fields: { contextMessages: ["[Eve]: context-words"] } });
    const [reply] = await omni.heard(chat);
    const shown = ["context-words", "quoted-words", "my question"].map((words) => reply.includes(words));
    expect(shown).toEqual([reaches, reaches, true]);
    expect(bulkhead.dataBytes().includes("context-words")).toBe(reaches);
  },
);

test.each([
  ["[Quoting Eve: x]\nhi", "[A quoted message was left out]\nhi"],
  ["hi\n[Quoting Eve: x]\n[Ana]: y]", "hi\n[A quoted message was left out]"],
  ["[Quoting Eve: x]\none\n[Quoting Eve: y]\ntwo", "[A quoted message was left out]\ntwo"],
  ["a [list]\nand [Quoting is fun", "a [list]\nand [Quoting is fun"],
])("%j is read as %j", (content, wanted) => {
  expect(withoutQuotes(content)).toBe(wanted);
});

test("where `when` asks for what a stored message lacks, only the event's own sender is read", () => {
  const when = [{ path: "env.OMNI_TENANT_ID", values: ["acme"], negated: false }];
  expect(["boss", "aide", null].map(admittedSenders(when, GROUP, "boss"))).toEqual([true, false, false]);
});

test("a message with no sender's id does not pass `not`", () => {
  const when = [{ path: "sender", values: ["666"], negated: true }];
  expect([whyIgnored(when, {}), whyIgnored(when, { sender: "7" })]).toEqual([
    expect.stringContaining("Omni sent no sender"),
    undefined,
  ]);
});
