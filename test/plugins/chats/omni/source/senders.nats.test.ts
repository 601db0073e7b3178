import { expect, test } from "vitest";
import {
  admittedSenders,
  whyIgnored,
  withoutQuotes,
} from "../../../../../src/plugins/chats/omni/source/senders.ts";
import { upstream } from "../../../../support/upstream.ts";
import { agentFor, HOST_ENV, scripted } from "../../../runtimes/clis.ts";
import { servingDesk } from "./chats.ts";

const GROUP = "-100";
const EVIL = "evil-words";

const lookup = (url: string, by: string, optional = false) => ({
  lookup: { request: `GET ${url}/{{${by}}}`, pick: "id" },
  optional,
});

test.each([
  ["a list", { when: { sender: ["boss", "aide"] } }],
  ["`not`", { when: { sender: { not: ["outsider"] } } }],
  ["a variable", { when: { "env.OMNI_SENDER": ["boss", "aide"] } }],
  ["a scope value's list", { scope: { who: { from: "sender", one_of: ["boss", "aide"] } } }],
])("with %s of senders, no omni command shows what another member wrote", async (_, trigger) => {
  const { omni } = await servingDesk({ trigger });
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
  ["a group with `when` on the sender", GROUP, () => ({ when: { sender: "boss" } }), false],
  ["a group with `when` on the chat", GROUP, () => ({ when: { chatId: GROUP } }), true],
  ["a direct chat", "boss", () => ({ when: { sender: "boss" } }), true],
  [
    "a group with a pattern for the sender",
    GROUP,
    () => ({ scope: { who: { from: "sender", pattern: "b.*", optional: true } } }),
    false,
  ],
  ["a group with a lookup by sender", GROUP, (url) => ({ scope: { id: lookup(url, "sender") } }), false],
  ["a group with a lookup by chat", GROUP, (url) => ({ scope: { id: lookup(url, "chat") } }), true],
  ["a group with an optional lookup", GROUP, (url) => ({ scope: { id: lookup(url, "sender", true) } }), true],
  [
    "a group with a lookup by an optional one",
    GROUP,
    (url) => ({ scope: { id: lookup(url, "sender", true), plan: lookup(url, "id") } }),
    false,
  ],
])(
  "in %s, the context and quotes reach the turn only if all who can write there are admitted",
  async (_, chat, admission, reaches) => {
    const { url } = await upstream((_, response) => response.end('{"id":"7"}'));
    const { omni, bulkhead } = await servingDesk({
      trigger: { ...admission(url), prompt: "{{payload.contextMessages}} {{payload.content}}" },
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
  expect(
    ["boss", "aide", null].map(admittedSenders({ when, scope: [], lookups: [] }, GROUP, "boss")),
  ).toEqual([true, false, false]);
});

test("a message with no sender's id does not pass `not`", () => {
  const when = [{ path: "sender", values: ["666"], negated: true }];
  expect([whyIgnored(when, {}), whyIgnored(when, { sender: "7" })]).toEqual([
    expect.stringContaining("Omni sent no sender"),
    undefined,
  ]);
});

test.each([
  ["a group", GROUP, false],
  ["a direct chat", "100", true],
])(
  "with no sender's id, a message in %s resumes only what is surely its writer's",
  async (_, chat, resumes) => {
    const model = await scripted(({ text }) => ({
      text: text.includes("first-words") ? "known" : "unknown",
    }));
    const { omni } = await servingDesk({
      trigger: { agent: "cli" },
      config: { agents: { cli: agentFor("claude", model.url) } },
      env: HOST_ENV,
    });
    for (const text of ["first-words", "second-words"])
      omni.send({ chat, text, fields: { env: {}, executionContext: null } });
    await omni.heard(chat);
    expect(await omni.heard(chat, 2)).toEqual(["known", resumes ? "known" : "unknown"]);
  },
);
